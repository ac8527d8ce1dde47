# frozen_string_literal: true

# Prints a fixed number of invoices to nowhere. With --tidy, each line also has its blanks tidied, at a cost.
class Invoice
  TIDY = ARGV.include?('--tidy')

  def initialize(number)
    @items = Array.new(20) { |index| ["Book  #{number + index}", (number * index) % 5000] }
  end

  def total
    @items.sum { |_, cents| cents }
  end

  def to_s
    lines = @items.map { |title, cents| line(title, cents) }
    [*lines, line('Total', total)].join("\n")
  end

  private

  def line(title, cents)
    format('%<title>-20s %<price>8.2f', title: TIDY ? tidy(title) : title, price: cents / 100.0)
  end

  def tidy(title)
    title.gsub(/\s+/, ' ')
  end
end

File.open(File::NULL, 'w') do |printer|
  20_000.times { |number| printer.puts(Invoice.new(number)) }
end
