# frozen_string_literal: true

# Work for other profilers to sample, with blocks, recursion, an anonymous class and garbage.
class Basket
  TAX = Class.new { def rate(item) = item.to_s.size }.new

  def total(items) = items.each_slice(10).sum { |slice| slice.sum { |item| price(item) } }
  def price(item) = TAX.rate(item) + depth(item % 4)
  def depth(left) = left.zero? ? [left].size : depth(left - 1)

  def labels(items)
    words = items.map { |item| "item #{item}" }
    words.map(&:upcase)
  end

  def work(rounds)
    items = (1..200).to_a
    rounds.times do
      total(items)
      labels(items)
    end
  end
end
