import java.io.IOException;

/**
 * Usage: Habits LIBRARY STEP... A step is `spin`, `wait` for a line of input, or a habit of tests/native/habits.cpp.
 * The library is loaded for the first of those. It is written in Java 8.
 */
public final class Habits {
    private static volatile long sink;

    private Habits() {}

    static native void run(String habit);

    public static void main(String[] arguments) throws IOException {
        for (int i = 1; i < arguments.length; i++) {
            if (arguments[i].equals("spin")) {
                spin(250);
            } else if (arguments[i].equals("wait")) {
                System.out.println("ready");
                while (System.in.available() == 0) spin(10);
                System.in.read();
            } else {
                System.load(arguments[0]);
                run(arguments[i]);
            }
        }
        System.out.println("done");
    }

    static void spin(long millis) {
        for (long end = System.nanoTime() + millis * 1_000_000; System.nanoTime() < end;) sink++;
    }
}
