import java.util.HashMap;
import java.util.Map;

/** Counts random keys on one thread. Usage: {@code Tally ROUNDS}. Time beyond start-up is proportional to ROUNDS. */
public final class Tally {
    private Tally() {}

    private static long round(Map<Integer, int[]> counts, long seed) {
        long state = seed;
        for (int i = 0; i < 10_000; i++) {
            state = (state ^ state >>> 29) * 0x9E3779B97F4A7C15L + i;
            counts.get((int) (state >>> 57))[0]++;
        }
        return state;
    }

    public static void main(String[] args) {
        Map<Integer, int[]> counts = new HashMap<>();
        for (int key = 0; key < 128; key++) {
            counts.put(key, new int[1]);
        }
        long state = 1;
        for (int rounds = Integer.parseInt(args[0]); rounds > 0; rounds--) {
            state = round(counts, state);
        }
        System.out.println(state);
    }
}
