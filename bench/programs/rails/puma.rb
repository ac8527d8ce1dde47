# frozen_string_literal: true

environment 'production'
rackup File.join(__dir__, 'config.ru')
workers 2
threads 3, 3
preload_app!
on_worker_boot { Indexer.new.start }
