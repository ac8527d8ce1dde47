# frozen_string_literal: true

# Prints a JMH suite of ten benchmarks. Usage: make_suite.rb PERCENT, by which Pricing.discount makes `checkout` slower.

def spin(rounds) = "for (int i = 0; i < #{rounds}; i++) x = (x ^ x >>> 29) * 0x9E3779B97F4A7C15L + i; return x;"

extra_rounds = 10 * Integer(ARGV.fetch(0))
puts <<~JAVA
  package shop;

  import java.util.*;
  import java.util.concurrent.TimeUnit;
  import java.util.regex.Pattern;
  import org.openjdk.jmh.annotations.*;

  @State(Scope.Thread)
  @BenchmarkMode(Mode.AverageTime)
  @OutputTimeUnit(TimeUnit.NANOSECONDS)
  @Warmup(iterations = 4, time = 300, timeUnit = TimeUnit.MILLISECONDS)
  @Measurement(iterations = 2, time = 250, timeUnit = TimeUnit.MILLISECONDS)
  @Fork(value = 5, jvmArgsAppend = {"-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch"})
  public class Suite {
      static final Pattern CODE = Pattern.compile("[A-Z]{2}-\\\\d+");
      final int[] numbers = new Random(1).ints(500).toArray();
      final String text = "order AB-1234 of 17 items, ".repeat(20);
      long seed = 1;

      @Benchmark public long checkout() { return seed = Pricing.discount(Pricing.total(seed)); }
      @Benchmark public int[] sort() { int[] copy = numbers.clone(); Arrays.sort(copy); return copy; }
      @Benchmark public long match() { return CODE.matcher(text).results().count(); }
      @Benchmark public String[] split() { return text.split(" "); }
      @Benchmark public String upper() { return text.toUpperCase(Locale.ROOT); }
      @Benchmark public String format() { return String.format("%d of %s", seed, "items"); }
      @Benchmark public byte[] encode() { return Base64.getEncoder().encode(text.getBytes()); }
      @Benchmark @BenchmarkMode(Mode.Throughput) public int hash() { return Arrays.hashCode(numbers); }
      @Benchmark @BenchmarkMode(Mode.Throughput) public long sum() { return Arrays.stream(numbers).asLongStream().sum(); }
      @Benchmark public Set<Integer> collect() { var set = new HashSet<Integer>(); for (int n : numbers) set.add(n); return set; }
  }

  class Pricing {
      static long total(long x) { #{spin(900)} }

      static long discount(long x) { #{spin(100 + extra_rounds)} }
  }
JAVA
