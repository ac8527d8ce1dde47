# frozen_string_literal: true

# waits.rb SCENE...: waits in known ways, beside idle threads. Each wait lasts at least PAUSE, whatever the load.

require 'io/wait'
require 'monitor'
require 'socket'

PAUSE = 0.06

# Each method of the main thread is named for how it waits, and each of another thread for how it ends that wait.
module Scenes
  module_function

  def idle
    queue = Queue.new
    threads = Array.new(20) { Thread.new { stay_idle(queue) } }
    Thread.pass until threads.all?(&:stop?)
  end

  def stay_idle(queue) = queue.pop

  # The block runs in another thread, once this one has been waiting for a while.
  def later
    waiter = Thread.current
    Thread.new do
      Thread.pass until waiter.stop?
      sleep PAUSE
      yield
    end
  end

  def on_sleep = sleep(PAUSE)
  def on_child = system('sleep', PAUSE.to_s)

  def on_socket
    near, far = UNIXSocket.pair
    later { far.write('x') }
    yield near
  end

  def on_read = on_socket { |socket| socket.read(1) }
  def on_select = on_socket { |socket| IO.select([socket, socket]) }
  def on_readable = on_socket(&:wait_readable)

  def on_queue
    queue = Queue.new
    later { fill(queue) }
    queue.pop
  end

  def fill(queue) = queue << 1

  def on_condition
    mutex = Mutex.new
    condition = ConditionVariable.new
    later { announce(condition) }
    mutex.synchronize { condition.wait(mutex, 60) }
  end

  def announce(condition) = condition.signal
  def on_join = later { nil }.join
  def on_mutex = contend(Mutex.new)
  def on_monitor = contend(Monitor.new)

  def contend(lock)
    taken = false
    Thread.new { keep(lock) { taken = true } }
    Thread.pass until taken
    lock.synchronize { nil }
  end

  def keep(lock)
    lock.synchronize do
      yield
      Thread.pass until Thread.main.stop?
      sleep PAUSE
    end
  end

  # Ruby takes the lock from a thread after 100 ms.
  def on_vm_lock
    busy = done = false
    thread = Thread.new { hog { (busy = true) && !done } }
    Thread.pass until busy
    done = true
    thread.join
  end

  def hog
    nil while yield
  end

  def native_sleep(need_gvl)
    require 'fiddle'
    Fiddle::Function.new(Fiddle::Handle::DEFAULT['usleep'], [Fiddle::TYPE_INT], Fiddle::TYPE_INT, need_gvl:)
                    .call((PAUSE * 1e6).to_i).zero? or abort 'interrupted'
  end

  def on_extension_with_lock = native_sleep(true)
  def on_extension_without_lock = native_sleep(false)

  def compute_without_lock
    require 'zlib'
    text = Random.new(1).bytes(4 << 20)
    compress(text)
  end

  def compress(text) = Zlib.deflate(text)
  def on_short_sleeps = 600.times { sleep 0.0002 }
  def in_worker = Process.wait(fork { on_queue })
  def in_enumerator = Enumerator.new { |values| values << on_sleep }.next

  def in_scheduler
    require_relative 'scheduler'
    Thread.new do
      Fiber.set_scheduler(Scheduler.new)
      queue = Queue.new
      Fiber.schedule { fiber_pops(queue) }
      Fiber.schedule { fiber_sleeps && fill(queue) }
    end.join
  end

  def fiber_pops(queue) = queue.pop
  def fiber_sleeps = 2.times { sleep PAUSE }

  def collect
    kept = Array.new(200_000) { +'text' }
    before = GC.total_time
    ask_for_collection
    puts GC.total_time - before, kept.size
  end

  def ask_for_collection = GC.start
end

ARGV.each { |scene| Scenes.public_send(scene) }
