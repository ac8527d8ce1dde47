# frozen_string_literal: true

# Usage: habits.rb LIBRARY STEP... A step is `spin`, or a habit of tests/native/habits.cpp.
# The library is loaded for the first of those.
require 'fiddle'

def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

def spin
  finish = now + 0.25
  Object.new while now < finish
end

def run(habit)
  @library ||= Fiddle.dlopen(ARGV[0])
  Fiddle::Function.new(@library['run_habit'], [Fiddle::TYPE_VOIDP], Fiddle::TYPE_VOID).call(habit)
end

ARGV.drop(1).each { |step| step == 'spin' ? spin : run(step) }
puts 'done'
