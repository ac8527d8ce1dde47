# frozen_string_literal: true

# A Rails application with one page, /books. FAULT turns on one regression:
#   sleep   BooksHelper#exchange_rate sleeps
#   query   Book.bestsellers sorts by an expression, for which there is no index
#   nplus1  Book#author_name asks for each author by itself
#   hog     Indexer#rebuild computes in a thread of each worker, and so keeps the VM lock
require 'logger'
require 'rails'
require 'active_record/railtie'
require 'action_controller/railtie'
require 'action_view/railtie'

FAULT = ENV.fetch('FAULT', '')
abort "unknown FAULT '#{FAULT}'" unless ['', 'none', 'sleep', 'query', 'nplus1', 'hog'].include?(FAULT)

# The database is that of DATABASE_URL.
class Bookshop < Rails::Application
  config.load_defaults 6.1
  config.root = __dir__
  config.cache_classes = config.eager_load = true
  config.secret_key_base = SecureRandom.hex(64)
  config.logger = Logger.new($stderr)
  config.log_level = :warn
  config.cache_store = :null_store
  config.public_file_server.enabled = false
  config.paths['app/views'] = 'views'
  routes.append { get '/books', to: 'books#index' }
end
Bookshop.initialize!

class Author < ActiveRecord::Base; end

# There are 50,000.
class Book < ActiveRecord::Base
  belongs_to :author

  def self.bestsellers
    books = order(Arel.sql(FAULT == 'query' ? 'sold + 0 DESC, lower(title)' : 'sold DESC')).limit(20)
    (FAULT == 'nplus1' ? books : books.preload(:author)).to_a
  end

  def author_name = author.name
end

# For the view.
module BooksHelper
  def exchange_rate
    sleep 0.01 if FAULT == 'sleep'
    1.1
  end

  def price(book, rate) = format('%.2f', book.cents * rate / 100)
end

# Renders views/books/index.html.erb.
class BooksController < ActionController::Base
  helper BooksHelper

  def index
    @books = Book.bestsellers
  end
end

# Background work that no request waits for, except through the VM lock.
class Indexer
  def start
    Thread.new do
      loop do
        rebuild if FAULT == 'hog'
        sleep 0.02
      end
    end
  end

  def rebuild
    sum = i = 0
    sum += i * i % 7 while (i += 1) < 1_000_000
    sum
  end
end
