# frozen_string_literal: true

# A forking server in small, whose child makes its own requests and then ends.

# Methods are named for whether their waits hold up work.
module Scenes
  module_function

  def idle_master(pid) = Process.wait(pid)
  def idle_main(acceptor) = acceptor.join
  def idle_acceptor(pipes) = IO.select(pipes)
  def idle_worker(tasks) = tasks.pop
  def idle_reaper = sleep(0.1)
  def held_by_sleep = sleep(0.02)
  def held_by_backend(silent) = IO.select(silent, nil, nil, 0.02)

  def handle(silent)
    held_by_sleep
    held_by_backend(silent)
  end

  def request(pipe)
    20.times do
      pipe.write('.')
      sleep 0.1
    end
    pipe.close
  end

  def accept(pipe, tasks)
    tasks << :request while idle_acceptor([pipe]) && pipe.read_nonblock(1, exception: false)
  end

  def start_reaper = Thread.new { loop { idle_reaper } }

  def serve
    tasks = Queue.new
    silent = IO.pipe
    reader, writer = IO.pipe
    4.times { Thread.new { handle(silent.take(1)) while idle_worker(tasks) } }
    start_reaper
    Thread.new { request(writer) }
    idle_main(Thread.new { accept(reader, tasks) })
  end
end

Scenes.idle_master(fork { Scenes.serve })
