# frozen_string_literal: true

# Records itself twice through the gem's API, and prints the errors that misuse raises.
require 'perfgap'

def first = Array.new(1000) { Object.new }
def second = Array.new(3000) { Object.new }
def unrecorded = Array.new(5000) { Object.new }

def attempt
  yield
rescue Perfgap::Error, ArgumentError, SystemCallError => e
  puts "#{e.class}: #{e.message}"
end

kept = [unrecorded]
attempt { Perfgap.snapshot }
attempt { Perfgap.start('bad.pgr', events: [:lock]) }
attempt { Perfgap.start('bad.pgr', interval: 0) }
attempt { Perfgap.start('.') }
File.write('notes.txt', 'precious')
attempt { Perfgap.start('notes.txt') }
puts File.read('notes.txt')
Perfgap.record('first.pgr') { :replaced_below }

Perfgap.start('first.pgr', alloc_interval: 0)
attempt { Perfgap.start('bad.pgr') }
kept << first
GC.start
Perfgap.snapshot
File.binwrite('early.pgr', File.binread('first.pgr'))
400.times { kept.last.pop }
GC.start
Perfgap.stop

kept << unrecorded
puts Perfgap.record('second.pgr', events: [:live], alloc_interval: 0, min_age: 0) { kept.push(second).size }
puts Perfgap.recording?
