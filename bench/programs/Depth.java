/** The same arithmetic below any number of frames. Usage: {@code Depth FRAMES}. */
public final class Depth {
    private Depth() {}

    private static long mix(long seed) {
        long state = seed;
        for (int i = 0; i < 10_000; i++) {
            state = (state ^ state >>> 29) * 0x9E3779B97F4A7C15L + i;
        }
        return state;
    }

    private static long descend(int frames) {
        if (frames > 0) {
            return descend(frames - 1) + 1;
        }
        long state = 1;
        for (int i = 0; i < 30_000; i++) {
            state = mix(state);
        }
        return state;
    }

    public static void main(String[] args) {
        System.out.println(descend(Integer.parseInt(args[0])));
    }
}
