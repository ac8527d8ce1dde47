# frozen_string_literal: true

require_relative 'bookshop'
run Bookshop
