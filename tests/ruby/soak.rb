# frozen_string_literal: true

# Compacts, forks, evaluates code, and makes anonymous classes, threads and fibers, keeping none of it.
# Usage: soak.rb SECONDS [LIBRARY]. Prints its resident memory in KiB after each tenth of the time. With the library of
# tests/native/habits.cpp, it also installs signal handlers and loads libraries.
require 'fiddle' if ARGV[1]

MAKE = 'def make(size) = Array.new(300) { |i| [self.class.new, i.to_s * size] }'

def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
def resident = File.read('/proc/self/status')[/VmRSS:\s*(\d+)/, 1]

def use_anonymous_class(number)
  type = Class.new
  type.class_eval(MAKE, __FILE__, __LINE__)
  object = type.new
  object.define_singleton_method(:again) { make(number % 50) }
  object.again
end

def use_threads(number)
  workers = Array.new(3) { Thread.new { Fiber.new { Fiber.yield(use_anonymous_class(number)) }.resume } }
  workers.map(&:value)
end

def use_fork(number)
  child = fork do
    use_threads(number)
    GC.compact
    exit!(0) if number.odd?
  end
  abort 'a child failed' unless Process.wait2(child).last.success?
end

def use_habits
  @habit ||= Fiddle::Function.new(Fiddle.dlopen(ARGV[1])['run_habit'], [Fiddle::TYPE_VOIDP], Fiddle::TYPE_VOID)
  %w[handlers reset once libraries].each { |name| @habit.call(name) }
end

def round(number, recent)
  recent[number % recent.size] = [use_anonymous_class(number), use_threads(number)]
  GC.compact if (number % 37).zero?
  use_habits if ARGV[1] && (number % 211).zero?
  use_fork(number) if (number % 101).zero?
end

recent = Array.new(20)
number = 0
10.times do
  finish = now + (Float(ARGV[0]) / 10)
  round(number += 1, recent) while now < finish
  puts resident
  $stdout.flush
end
