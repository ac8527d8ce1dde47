# frozen_string_literal: true

# waiting.rb WORKLOAD PROFILER FILE: prints the CPU seconds of a fixed amount of work, after a warm-up, or null if the
# profiler is not there. Beside 200 idle threads, and 60 frames deep,
#   service   four threads compute for about a millisecond and then wait for a socket and a sleep, in turn
#   exchange  two threads do nothing but wake each other through queues
require 'socket'

def deep(levels, &) = levels.zero? ? yield : deep(levels - 1, &)

def serve(requests)
  near, far = UNIXSocket.pair
  Thread.new { far.write('.') while far.read(1) }
  requests.times do
    5000.times { |i| i.to_s.size }
    near.write('.')
    near.read(1)
    sleep 0.001
  end
  near.close
end

def service = Array.new(4) { Thread.new { deep(60) { serve(200) } } }.each(&:join)

def exchange
  there, back = Array.new(2) { Queue.new }
  Thread.new { deep(60) { back << 1 while there.pop } }
  deep(60) { 30_000.times { (there << 1) && back.pop } }
  there.close
end

def measure
  200.times { Thread.new { sleep } }
  100.times { 5000.times(&:to_s) && sleep(0.002) }
  started = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)
  send(ARGV[0])
  puts Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) - started
end

# All are loaded in every run, because the size of the heap decides how often Ruby collects.
missing = %w[perfgap stackprof vernier].reject do |library|
  require library
rescue LoadError
  false
end
profiler, interval = ARGV[1].split('@')
case profiler
when *missing then puts 'null'
when 'perfgap' then Perfgap.record(ARGV[2], events: %i[wall]) { measure }
when 'stackprof' then StackProf.run(mode: :wall, raw: true, interval: Integer(interval)) { measure }
when 'vernier' then Vernier.profile { measure }
else measure
end
