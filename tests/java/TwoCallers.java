import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** Spends known CPU time in one method: `TwoCallers FIRST_MS SECOND_MS` says how much through each of two callers. */
public final class TwoCallers {
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    private static volatile long sink;

    public static void main(String[] args) {
        int firstMillis = Integer.parseInt(args[0]);
        int secondMillis = Integer.parseInt(args[1]);
        if (firstMillis > 0) {
            first(firstMillis, 3);
        }
        if (secondMillis > 0) {
            second(secondMillis);
        }
    }

    private static void first(int millis, int depth) {
        if (depth > 0) {
            first(millis, depth - 1);
        } else {
            spin(millis);
        }
    }

    private static void second(int millis) {
        spin(millis);
    }

    public static void spin(int millis) {
        long end = THREADS.getCurrentThreadCpuTime() + millis * 1_000_000L;
        long state = 1;
        while (THREADS.getCurrentThreadCpuTime() < end) {
            for (int i = 0; i < 1_000_000; i++) {
                state = state * 6364136223846793005L + (state >>> 33);
            }
        }
        sink = state;
    }
}
