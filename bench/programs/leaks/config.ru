# frozen_string_literal: true

# A Rails application with one page, /books. CASE turns on one leak, or one habit that looks like a leak. It stops by
# itself after two minutes.
require 'logger'
require 'rails'
require 'active_record/railtie'
require 'action_controller/railtie'

# The database is that of DATABASE_URL.
class Library < Rails::Application
  config.load_defaults 6.1
  config.root = __dir__
  config.cache_classes = config.eager_load = true
  config.secret_key_base = SecureRandom.hex(64)
  config.logger = Logger.new($stderr)
  config.log_level = :warn
  config.cache_store = :memory_store, { size: 1 << 20 }
  config.public_file_server.enabled = false
  routes.append { get '/books', to: 'books#index' }
end
Library.initialize!

class Book < ActiveRecord::Base; end

# Each method is a case, and is called for each request.
module Cases
  CATALOGUE = Array.new(50_000) { |number| "book #{number} " * 10 }
  KEPT = [] # rubocop:disable Style/MutableConstant
  BY_KEY = {} # rubocop:disable Style/MutableConstant
  JOURNAL = +''

  class << self
    def none(_id) = nil

    def records(_id) = KEPT << Book.find(rand(1..50_000))
    def memo(id) = BY_KEY[id] ||= "price for #{id} " * 20
    def journal(id) = JOURNAL << ("#{id} " * 100)
    def exports(id) = (KEPT << (id * 10_000) if rand(20).zero?)
    def thread_local(id) = (Thread.current[:trail] ||= []) << Array.new(5) { id * 10 }

    def subscribers(id)
      notes = Array.new(5) { id * 10 }
      ActiveSupport::Notifications.subscribe("price.#{id}") { notes.size }
    end

    def ring(id) = (KEPT << Array.new(20) { id * 20 }).size > 100 && KEPT.shift
    def store(id) = Rails.cache.write(id, SecureRandom.bytes(10_000))
    def bounded_memo(id) = BY_KEY[rand(60)] ||= Array.new(100) { id * 20 }
    def reload(_id) = (BY_KEY[:books] = Book.limit(1000).to_a if rand(100).zero?)
  end
end

# Answers with ten books.
class BooksController < ActionController::Base
  CASE = ENV.fetch('CASE').tr('-', '_')

  def index
    Cases.public_send(CASE, request.request_id)
    first = rand(1..49_000)
    render json: Book.where(id: first...first + 10).pluck(:title, :cents)
  end
end

Thread.new do
  sleep 120
  Process.kill(:TERM, Process.pid)
end
run Library
