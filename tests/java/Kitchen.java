/** Usage: {@code Kitchen STIRS}. Chopping always costs the same; stirring costs in proportion to STIRS. */
public final class Kitchen {
    private Kitchen() {}

    private static long chop(long seed) {
        long state = seed;
        for (int i = 0; i < 20_000; i++) {
            state = (state ^ state >>> 29) * 0x9E3779B97F4A7C15L + i;
        }
        return state;
    }

    private static long stir(long seed, int stirs) {
        long state = seed;
        for (int i = 0; i < stirs; i++) {
            state = (state ^ state >>> 31) * 0xBF58476D1CE4E5B9L + i;
        }
        return state;
    }

    private static long cook(long state, int stirs) {
        return stir(chop(state), stirs);
    }

    public static void main(String[] args) {
        long state = 1;
        for (int meal = 0; meal < 2000; meal++) {
            state = cook(state, Integer.parseInt(args[0]));
        }
        System.out.println(state);
    }
}
