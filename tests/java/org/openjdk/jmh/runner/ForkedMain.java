package org.openjdk.jmh.runner;

import java.util.Locale;

/** Its score is made up, so that no verdict depends on the machine: a nanosecond for each round. */
public final class ForkedMain {
    private static long sink = 1;

    private ForkedMain() {}

    public static void main(String[] arguments) {
        int rounds = Integer.parseInt(arguments[0]);
        System.out.print("# Warmup Iteration   1: ");
        for (long end = System.nanoTime() + 300_000_000; System.nanoTime() < end;) warmUp(rounds);
        System.out.print("1.000 ns/op\nIteration   1: ");
        System.out.flush();
        for (long end = System.nanoTime() + 200_000_000; System.nanoTime() < end;) measure(rounds);
        System.out.printf(Locale.ROOT, "%.3f ns/op%n", rounds + Math.random());
    }

    static void warmUp(int rounds) {
        for (int i = 0; i < rounds; i++) sink = (sink ^ sink >>> 29) * 31 + i;
    }

    static void measure(int rounds) {
        for (int i = 0; i < rounds; i++) sink = (sink ^ sink >>> 29) * 33 + i;
    }
}
