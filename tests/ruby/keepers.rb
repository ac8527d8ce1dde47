# frozen_string_literal: true

# Leaks, and what only looks like them. The arguments are the habits to have, for a fixed number of rounds. With
# `fork`, two workers have them.
require 'json'

# Each method is a habit.
module Keepers
  KEPT = [] # rubocop:disable Style/MutableConstant
  RING = Array.new(3000)
  JOURNAL = +''
  NUMBERS = [] # rubocop:disable Style/MutableConstant

  def self.table = 100_000.times { KEPT << ('t' * 100) }
  def self.leak(_round) = KEPT << JSON.parse(JSON.generate(Array.new(100, 'l' * 500)))
  def self.ring(round) = 200.times { |index| RING[((200 * round) + index) % RING.size] = 'r' * 1000 }
  def self.note(_round) = JOURNAL << ('j' * 100_000)
  def self.count(round) = 5000.times { NUMBERS << round }

  def self.work(habits)
    150.times do |round|
      habits.each { |habit| public_send(habit, round) }
      1000.times { Object.new }
      sleep 0.02
    end
  end
end

Keepers.table if ARGV.delete('table')
if ARGV.delete('idle')
  sleep 3
elsif ARGV.delete('fork')
  2.times { fork { Keepers.work(ARGV) } }
  Process.waitall
else
  Keepers.work(ARGV)
end
