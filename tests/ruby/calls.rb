# frozen_string_literal: true

# Calls methods of many kinds a known number of times, in two threads and a forked worker.
module Shop
  # Is included.
  module Priced
    def price = 3
  end

  # Has an alias, an operator and a method made of a block.
  class Item
    include Priced

    def self.build = new

    def weigh = [1, 2, 3].sum { |part| part }
    alias heft weigh

    def <<(_other) = self
    def unused = nil
    define_method(:made) { 1 }
  end

  # Calls the method that it overrides.
  class Crate < Item
    def weigh = super + 1
  end

  def self.open = nil
end

NAMELESS = Class.new { include(Module.new { def hidden = nil }) }.new

def worth(item) = item.weigh + item.heft + item.price + item.made + Shop::Crate.new.weigh

def work
  1000.times do |turn|
    item = Shop::Item.build
    worth(item)
    item << Shop.open << NAMELESS.hidden
    'text'.swapcase
    Math.cbrt(turn)
    GC.start if turn == 500
  end
end

[Thread.new { work }, Thread.new { work }].each(&:join)
Process.wait(fork { work })
Ractor.new { 1 } if ARGV.include?('ractor')
