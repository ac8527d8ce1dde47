# frozen_string_literal: true

# Allocates known numbers of objects in ways that mislead a sampler which goes by the clock or by a fixed stride.
# Usage: counts.rb THOUSANDS [compact]. Prints "TRUTH method allocated_objects allocated_bytes live_objects live_bytes".
require 'objspace'

Point = Struct.new(:x, :y)

# Each site makes `count` objects in all, and keeps one in `KEPT_ONE_IN` if it keeps any.
class Sites
  KEPT_ONE_IN = 4

  def initialize
    @points = []
    @strings = []
  end

  def burst(count)
    count.times { Object.new }
  end

  # Several times as slow per object.
  def trickle(count)
    count.times do |i|
      j = 0
      j += 1 while j < 6
      point = Point.new(i, j)
      @points << point if (i % KEPT_ONE_IN).zero?
    end
  end

  # These two alternate, object by object.
  def even = Array.new(20)
  def odd = Object.new

  # All at the end.
  def late(count)
    count.times do |i|
      string = String.new
      @strings << string if (i % KEPT_ONE_IN).zero?
    end
  end

  def grow_strings = @strings.each { |string| string << LONG }
  def kept = { 'trickle' => @points, 'late' => @strings }

  LONG = 'x' * 100
end

count = Integer(ARGV[0]) * 1000
compact = ARGV[1] == 'compact'
sites = Sites.new
rounds = count / 1000
rounds.times do |round|
  sites.burst(1000)
  sites.trickle(1000)
  1000.times { sites.even && sites.odd }
  GC.compact if compact && (round % (rounds / 3)).zero?
end
sites.late(count)
born = { 'burst' => Object.new, 'trickle' => Point.new(1, 2), 'even' => sites.even, 'odd' => Object.new, 'late' => +'' }
sites.grow_strings
compact ? GC.compact : GC.start
born.each do |name, example|
  kept = sites.kept.fetch(name, [])
  live_bytes = [*kept, kept].sum { |object| ObjectSpace.memsize_of(object) } # the site has made the list grow
  puts "TRUTH Sites##{name} #{count} #{count * ObjectSpace.memsize_of(example)} #{kept.size} #{live_bytes}"
end
