import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Method;
import java.util.ArrayDeque;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Calls methods of many shapes a known number of times, and prints what it computed. */
public final class Counted implements Supplier<String> {
    private final String text;

    private Counted(int number) {
        this(new StringBuilder(number > 0 ? "above" : "below"));
    }

    private Counted(StringBuilder text) {
        this.text = text.toString();
    }

    @Override
    public String get() {
        return text;
    }

    static int loopsToItsStart(int turns) {
        do {
            turns--;
        } while (turns > 0);
        return turns;
    }

    static int switches(int number) {
        switch (number % 4) {
            case 0:
                return 5;
            case 1:
                return 7;
            case 2:
                return 11;
            default:
                return 13;
        }
    }

    static int lineOfThrow(int divisor) {
        try {
            return 1 / divisor;
        } catch (ArithmeticException e) {
            return e.getStackTrace()[0].getLineNumber();
        }
    }

    static void shared() {}

    static void \u00e9\ud835\udc65() {}

    static void unused() {}

    static native void outside();

    @Override
    @SuppressWarnings({"deprecation", "removal"})
    protected void finalize() {}

    /** Is loaded by several loaders. */
    public static final class Plugin {
        private Plugin() {}

        public static void run() {}
    }

    /** Is loaded by a loader that gives out nothing but Object. */
    public static final class Caged {
        private Caged() {}

        public static void run() {}
    }

    private static final class Loader extends ClassLoader {
        private final boolean strict;

        Loader(boolean strict) {
            super(null);
            this.strict = strict;
        }

        @Override
        public Class<?> loadClass(String name) throws ClassNotFoundException {
            if (strict && !name.equals("java.lang.Object")) {
                throw new ClassNotFoundException(name);
            }
            return super.loadClass(name);
        }

        Method run(String name) throws IOException, ReflectiveOperationException {
            try (InputStream in = getSystemResourceAsStream(name + ".class")) {
                byte[] bytes = new byte[1 << 16];
                return defineClass(null, bytes, 0, in.read(bytes)).getMethod("run");
            }
        }
    }

    public static void main(String[] args) throws Exception {
        long sum = 0;
        ArrayDeque<Integer> queue = new ArrayDeque<>();
        for (int i = 0; i < 1000; i++) {
            Supplier<String> supplier = new Counted(i);
            int number = i;
            IntSupplier lambda = () -> switches(number);
            sum += supplier.get().length() + loopsToItsStart(50) + lambda.getAsInt() + lineOfThrow(i % 100);
            sum += queue.removeLastOccurrence(i) ? 1 : 0;
            sum += java.sql.Date.valueOf("2020-01-02").toLocalDate().getDayOfMonth();
        }
        Thread[] threads = IntStream.range(0, 4).mapToObj(i -> new Thread(Counted::share)).toArray(Thread[] ::new);
        for (Thread thread : threads) {
            thread.start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
        for (int i = 0; i < 3; i++) {
            new Loader(false).run("Counted$Plugin").invoke(null);
        }
        new Loader(true).run("Counted$Caged").invoke(null);
        \u00e9\ud835\udc65();
        System.out.println(sum);
    }

    private static void share() {
        for (int i = 0; i < 500_000; i++) {
            shared();
        }
    }
}
