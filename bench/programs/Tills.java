/** Two threads ring up sales. Usage: {@code Tills own|shared}: each has its own lock, or they share one. */
public final class Tills {
    private static volatile long takings;

    private Tills() {}

    private static long addUp(long seed) {
        long state = seed;
        for (int i = 0; i < 200; i++) {
            state = (state ^ state >>> 29) * 0x9E3779B97F4A7C15L + i;
        }
        return state;
    }

    private static long ringUp(Object drawer, long total) {
        synchronized (drawer) {
            return addUp(total);
        }
    }

    private static void serve(Object drawer) {
        long total = 1;
        for (int sale = 0; sale < 600_000; sale++) {
            total = ringUp(drawer, addUp(total));
        }
        takings = total;
    }

    public static void main(String[] args) throws InterruptedException {
        Object drawer = new Object();
        Object otherDrawer = args[0].equals("shared") ? drawer : new Object();
        Thread other = new Thread(() -> serve(otherDrawer));
        other.start();
        serve(drawer);
        other.join();
        System.out.println(takings);
    }
}
