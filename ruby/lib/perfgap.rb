# frozen_string_literal: true

# Under `perfgap record`, the agent may be there already.
require_relative 'perfgap/session' unless defined?(Perfgap::Session)

# Records this process for the `perfgap` command to read.
#
#   Perfgap.record('app.pgr') { work }
module Perfgap
  # Recording is not possible, or not now.
  class Error < StandardError; end

  # Those that are recorded unless others are named.
  EVENTS = %i[cpu alloc live].freeze
  # Each event that can be asked for, with the bits that it needs in a recording's header.
  BITS = { cpu: [0], alloc: [1], live: [2], wall: [4], malloc: [2, 9] }.freeze
  LIMITS = { interval: 0.0001..60, alloc_interval: 0..(1 << 30), min_age: 0..(1 << 30) }.freeze
  MAGIC_BYTES = 8
  private_constant :BITS, :LIMITS, :MAGIC_BYTES

  class << self
    # Begins a recording, in place of an earlier one of that name. It ends with `stop` or with the process.
    # `interval` is in seconds; the settings mean what the options of `perfgap record` do.
    def start(path, events: EVENTS, interval: 0.01, alloc_interval: 512 << 10, min_age: 1)
      raise Error, Session.misfit if Session.misfit
      raise Error, 'this process is being recorded already' if recording?

      check_limits(interval:, alloc_interval:, min_age:)
      header = Agent.header(bits_of(events), (interval * 1e9).round, alloc_interval, min_age)
      path = File.absolute_path(path)
      create(path, header)
      raise Error, "cannot record to #{path}" unless Session.start(path)
    end

    # Ends this process's recording with a last snapshot, and returns when all is written.
    def stop
      Agent.stop if recording?
    end

    # Writes a snapshot of the live heap now. It forces no collection.
    def snapshot
      raise Error, 'this process is not being recorded' unless recording?

      Agent.snapshot
    end

    def recording?
      !Session.misfit && Agent.recording?
    end

    # Records while the block runs, and returns its value.
    def record(path, **settings)
      start(path, **settings)
      begin
        yield
      ensure
        stop
      end
    end

    private

    def check_limits(settings)
      settings.each do |name, value|
        limits = LIMITS.fetch(name)
        raise ArgumentError, "#{name} must be between #{limits.begin} and #{limits.end}" unless limits.cover?(value)
      end
    end

    def bits_of(events)
      raise ArgumentError, 'name at least one event' if events.empty?

      bits = events.flat_map do |event|
        BITS[event] or raise ArgumentError, "cannot record #{event.inspect}; the events are #{BITS.keys}"
      end
      bits.uniq.sum { |bit| 1 << bit }
    end

    # A new file, because a worker of an earlier run may still be appending to the old one.
    def create(path, header)
      raise Error, "cannot record to #{path}: it is not a regular file" if File.exist?(path) && !File.file?(path)

      if File.size?(path) && File.binread(path, MAGIC_BYTES) != header[0, MAGIC_BYTES]
        raise Error, "cannot record to #{path}: it exists and is not a recording"
      end

      replace(path, header)
    end

    def replace(path, content)
      temporary = "#{path}.#{Process.pid}.tmp"
      File.open(temporary, File::WRONLY | File::CREAT | File::EXCL, 0o600, binmode: true) do |file|
        file.syswrite(content)
        File.rename(temporary, path)
      rescue SystemCallError
        File.unlink(temporary)
        raise
      end
    end
  end
end
