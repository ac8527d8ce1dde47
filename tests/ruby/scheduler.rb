# frozen_string_literal: true

# Just enough of a fiber scheduler for sleeps and queues within one thread.
class Scheduler
  def initialize
    @deadlines = {}
  end

  def fiber(&) = Fiber.new(&).tap(&:resume)
  def kernel_sleep(seconds) = block(nil, seconds)
  def unblock(_blocker, fiber) = @deadlines[fiber] = now
  def io_wait(*) = raise(NotImplementedError)
  def fiber_interrupt(*) = raise(NotImplementedError)

  def block(_blocker, seconds = nil)
    @deadlines[Fiber.current] = now + seconds if seconds
    Fiber.yield
    true
  end

  def close
    until @deadlines.empty?
      fiber, deadline = @deadlines.min_by(&:last)
      sleep [deadline - now, 0].max
      @deadlines.delete(fiber)
      fiber.resume
    end
  end

  private

  def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
end
