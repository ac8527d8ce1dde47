# frozen_string_literal: true

# Usage: ruby blocks.rb LIBRARY. Takes native memory in known amounts, also in a fork.
require 'fiddle'

TAKE = Fiddle::Function.new(Fiddle.dlopen(ARGV[0])['take_blocks'],
                            [Fiddle::TYPE_INT, Fiddle::TYPE_LONG, Fiddle::TYPE_LONG, Fiddle::TYPE_INT],
                            Fiddle::TYPE_VOID)
PIECE = 'x' * (1 << 18)
JOURNAL = +''

def leak = TAKE.call(0, 48, 2000, 1)
def churn = TAKE.call(0, 4096, 2048, 0)
def append = JOURNAL << PIECE
def copy = PIECE * 8

def work
  128.times do
    leak
    churn
    append
    copy
    sleep 0.015
  end
end

child = fork { work }
work
Process.wait(child)
