# frozen_string_literal: true

# Prints one version of Mill.java, a program of a hundred stages, for bench/causes.
# Usage: ruby make_mill.rb base|refactored|small|inlined|hot
version = ARGV.fetch(0)

BODIES = [
  'for (int i = 0; i < N; i++) x += Integer.toString(i + x % 1000).hashCode();',
  'for (int i = 0; i < N; i++) x += counts.merge(i + x & 255, 1, Integer::sum);',
  'for (int i = 0; i < N; i++) x += words[i + x & 63].indexOf("7") + words[i & 63].compareTo(words[x & 63]);',
  'for (int i = 0; i < N; i++) x += Arrays.binarySearch(squares, i * x & 0xffff);'
].freeze

# A refactored stage has its work extracted, or its loop written in another way.
def stage(number, refactored)
  body = BODIES[number % BODIES.size].sub('N', (10 + (600 / (number + 5))).to_s)
  head = "static int stage#{number}(int x)"
  return "#{head} { #{body} return x; }" unless refactored
  if (number % 3).zero?
    return "#{head} { return work#{number}(x); } static int work#{number}(int x) { #{body} return x; }"
  end

  "#{head} { #{body.sub(/for \(int i = 0; (.*?); i\+\+\) (.*)/, 'int i = 0; do { \2 i++; } while (\1);')} return x; }"
end

puts <<~JAVA
  import java.util.*;

  public class Mill {
      static final Map<Integer, Integer> counts = new HashMap<>();
      static final String[] words = new String[64];
      static final int[] squares = new int[256];

      #{Array.new(100) { |number| stage(number, version == 'refactored') }.join("\n    ")}

      static int grind(int x) {
          for (int i = 0; i < #{version == 'hot' ? 17_300 : 15_000}; i++) x = (x ^ x >>> 13) * 0x5bd1e995 + i;
          return x;
      }

      // The cases make it too large to inline.
      static int seal(int x) {
          for (int i = 0; i < #{version == 'small' ? 635 : 60}; i++) x = (x ^ x >>> 13) * 0x5bd1e995 + i;
          switch (x) { #{Array.new(60) { |i| "case #{i}: return x * #{i + 1000};" }.join(' ')} default: return x; }
      }

      static int stamp(int x) {
          #{'x = (x ^ x >>> 13) * 0x5bd1e995 + 1; ' * (version == 'inlined' ? 7 : 1)}
          return x;
      }

      static int label(int x) {
          for (int i = 0; i < 100; i++) x = stamp(x + words[x & 63].length());
          return x;
      }

      static int round(int x) {
          #{Array.new(100) { |number| "x = stage#{number}(x);" }.join(' ')}
          return label(seal(grind(x)));
      }

      public static void main(String[] args) {
          Arrays.setAll(words, i -> "word " + i * 7919);
          Arrays.setAll(squares, i -> i * i);
          int x = 1;
          for (int i = Integer.parseInt(args[0]); i > 0; i--) x = round(x);
          System.out.println(x);
      }
  }
JAVA
