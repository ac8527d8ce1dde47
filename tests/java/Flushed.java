import java.io.InputStream;
import java.util.function.LongUnaryOperator;

/** Runs classes one after the other and has each unloaded, so that later code takes the freed places. */
public final class Flushed {
    public static final class First implements LongUnaryOperator {
        @Override
        public long applyAsLong(long x) {
            for (int i = 0; i < 500; i++) {
                x = x * 31 + (x >>> 7);
            }
            return x;
        }
    }

    public static final class Second implements LongUnaryOperator {
        @Override
        public long applyAsLong(long x) {
            for (int i = 0; i < 500; i++) {
                x = x * 33 + (x >>> 9);
            }
            return x;
        }
    }

    private static final class Loader extends ClassLoader {
        LongUnaryOperator load(String name) throws Exception {
            try (InputStream in = Flushed.class.getResourceAsStream(name + ".class")) {
                byte[] bytes = in.readAllBytes();
                return (LongUnaryOperator) defineClass(name, bytes, 0, bytes.length).getConstructor().newInstance();
            }
        }
    }

    private static long run(String name) throws Exception {
        LongUnaryOperator work = new Loader().load(name);
        long x = 1;
        for (int i = 0; i < 100_000; i++) {
            x = work.applyAsLong(x);
        }
        return x;
    }

    public static void main(String[] args) throws Exception {
        long x = 0;
        // Up to JDK 19 freeing code takes several turns of a thread that wakes only when more code has died.
        for (int i = 0; i < 8; i++) {
            x += run(i < 4 ? "Flushed$First" : "Flushed$Second");
            if (i % 4 == 0) {
                Thread.sleep(500); // the agent names a stack's methods a little later, and needs their class for it
            }
            System.gc();
            Thread.sleep(30);
        }
        System.out.println(x);
    }
}
