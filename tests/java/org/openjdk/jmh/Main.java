package org.openjdk.jmh;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** Stands in for JMH, which Debian lacks: it takes the same few options, forks in the same way, and logs alike. */
public final class Main {
    private Main() {}

    public static void main(String[] arguments) throws IOException, InterruptedException {
        List<String> patterns = new ArrayList<>();
        int forks = 5;
        for (int i = 0; i < arguments.length; i++) {
            if (arguments[i].equals("-l")) {
                forks = -1;
            } else if (arguments[i].equals("-f")) {
                forks = Integer.parseInt(arguments[++i]);
            } else if (arguments[i].startsWith("-")) {
                i++;
            } else {
                patterns.add(arguments[i]);
            }
        }
        if (forks < 0)
            System.out.println("Benchmarks: ");
        for (String name : System.getProperty("suite", "shop.Till.add,shop.Till.pack").split(",")) {
            if (!patterns.isEmpty() && patterns.stream().noneMatch(p -> Pattern.compile(p).matcher(name).find()))
                continue;
            if (forks < 0) {
                System.out.println(name);
            } else {
                run(name, forks);
            }
        }
    }

    private static void run(String name, int forks) throws IOException, InterruptedException {
        System.out.println(
                "# Warmup: 1 iterations, 300 ms each\n# Threads: 1 thread\n# Benchmark mode: Average time, time/op");
        System.out.println("# Benchmark: " + name);
        for (int fork = 1; fork <= forks; fork++) {
            System.out.println("# Fork: " + fork + " of " + forks);
            String rounds = name.endsWith("pack") ? System.getProperty("rounds", "1000") : "1000";
            new ProcessBuilder(
                    System.getProperty("java.home") + "/bin/java", "org.openjdk.jmh.runner.ForkedMain", rounds)
                    .inheritIO()
                    .start()
                    .waitFor();
        }
        System.out.println("\nResult \"" + name + "\":");
    }
}
