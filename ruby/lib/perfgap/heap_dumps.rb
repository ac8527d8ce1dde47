# frozen_string_literal: true

module Perfgap
  # Answers `perfgap heap dump`, which leaves its request in a file and sends a signal that programs do not use.
  module HeapDumps
    SIGNAL = 61

    class << self
      def listen
        trap(SIGNAL) { answer_soon } unless signal_taken?
      rescue StandardError
        nil
      end

      private

      def signal_taken?
        File.read('/proc/self/status').scan(/^Sig(?:Ign|Cgt):\s*(\h+)/).any? { |(mask)| mask.hex[SIGNAL - 1] == 1 }
      end

      # A handler may not load a library. Nothing that fails here may reach the program.
      def answer_soon
        Thread.new { answer }
      rescue ThreadError
        nil
      end

      def answer
        objects, folder = request&.split("\n", 2)
        return unless folder

        File.binwrite("#{folder}/draft", dump("#{folder}/heap.json", collect: objects == 'live'))
        File.rename("#{folder}/draft", "#{folder}/done")
      rescue StandardError
        nil
      end

      # Others can write in /tmp too.
      def request
        File.open("/tmp/.perfgap_dump#{Process.pid}", File::RDONLY | File::NOFOLLOW | File::NONBLOCK) do |file|
          file.binmode.read if file.stat.file? && file.stat.owned?
        end
      end

      # Returns what went wrong, or an empty string.
      def dump(path, collect:)
        File.open(path, File::WRONLY | File::CREAT | File::EXCL, 0o600, binmode: true) do |file|
          require 'objspace'
          GC.start if collect
          ObjectSpace.dump_all(output: file)
        end
        ''
      rescue StandardError, LoadError => e
        "#{e.class}: #{e.message}"
      end
    end
  end
end
