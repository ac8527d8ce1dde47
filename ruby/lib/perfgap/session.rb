# frozen_string_literal: true

beside = File.join(__dir__, 'perfgap_ruby.so')
require File.exist?(beside) ? beside : 'perfgap/perfgap_ruby'
require_relative 'heap_dumps'

module Perfgap
  # Starts the native agent, and finds out what only Ruby code can. It loads no library, so that the program's own
  # choice of versions stands.
  module Session
    class << self
      # Why this Ruby cannot be recorded, or nil.
      def misfit
        return "the agent does not fit Ruby #{RUBY_VERSION}" unless Perfgap.const_defined?(:Agent, false)

        "the agent does not fit the collector #{collector}" unless collector == 'default'
      end

      # The file must begin with a header, which holds the settings.
      def start(path)
        Agent.note_ractors if Ractor.count > 1
        HeapDumps.listen
        Agent.start(path)
      end

      private

      def collector
        GC.respond_to?(:config) ? GC.config.fetch(:implementation, 'default') : 'default'
      end
    end
  end
end
