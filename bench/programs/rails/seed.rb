# frozen_string_literal: true

# seed.rb FILE: makes the bookshop's SQLite database.
require 'sqlite3'

SQLite3::Database.new(ARGV.fetch(0)).execute_batch(<<~SQL)
  DROP TABLE IF EXISTS authors;
  DROP TABLE IF EXISTS books;
  CREATE TABLE authors (id INTEGER PRIMARY KEY, name TEXT);
  CREATE TABLE books (id INTEGER PRIMARY KEY, author_id INTEGER, title TEXT, cents INTEGER, sold INTEGER);
  CREATE INDEX books_by_sold ON books (sold);
  WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 50000)
    INSERT INTO books SELECT n, n % 500 + 1, 'Book ' || n, 500 + n * 37 % 3000, n * 7919 % 50021 FROM numbers;
  INSERT INTO authors SELECT id, 'Author ' || id FROM books WHERE id <= 500;
SQL
