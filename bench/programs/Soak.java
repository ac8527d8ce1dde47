import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.IntToLongFunction;

/**
 * Does all that is hard on a profiler at once, for the seconds given. The second argument is the library of
 * tests/native/habits.cpp. It exits with 1 if an activity fails or stalls, or if the process keeps growing. It is
 * written in Java 8.
 */
public final class Soak {
    private static final long LONGEST_ROUND = TimeUnit.MINUTES.toNanos(1);
    private static final Object[] RECENT = new Object[4096];
    private static final Object MONITOR = new Object();
    private static final ReentrantLock LOCK = new ReentrantLock();
    private static volatile long sink;
    private static volatile boolean ending;

    private Soak() {}

    private interface Round {
        void run() throws Exception;
    }

    /** Repeats one round, with a rest in between so that all activities get their turn on a small machine. */
    private static final class Activity {
        final Thread thread;
        volatile long rounds;
        volatile long lastEnded = System.nanoTime();

        Activity(String name, int restMillis, Round round) {
            thread = new Thread(() -> repeat(restMillis, round), name);
            thread.start();
        }

        private void repeat(int restMillis, Round round) {
            do {
                try {
                    round.run();
                    rounds++;
                    lastEnded = System.nanoTime();
                    Thread.sleep(restMillis);
                } catch (Exception e) {
                    throw new IllegalStateException(e);
                }
            } while (!ending);
        }
    }

    public static void main(String[] arguments) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            fail(thread.getName() + " threw " + error);
        });
        double seconds = Double.parseDouble(arguments[0]);
        Footprint footprint = new Footprint();
        System.load(arguments[1]);
        List<Activity> activities = startActivities();
        System.out.println("ready");

        long end = System.nanoTime() + (long) (seconds * 1e9);
        while (System.nanoTime() < end || !footprint.hasEnoughReadings()) {
            Thread.sleep((long) Math.min(2000, seconds * 1000 / 24));
            footprint.read();
            for (Activity activity : activities) {
                if (System.nanoTime() - activity.lastEnded > LONGEST_ROUND)
                    fail(activity.thread.getName() + " hangs");
            }
        }
        ending = true;
        List<String> rounds = new ArrayList<>();
        for (Activity activity : activities) {
            activity.thread.join();
            rounds.add(activity.thread.getName() + " " + activity.rounds);
        }
        System.out.println("rounds: " + String.join(", ", rounds));
        if (!footprint.report(seconds))
            fail("the process keeps growing");
    }

    private static void fail(String reason) {
        System.out.println("FAILED: " + reason);
        System.exit(1);
    }

    private static List<Activity> startActivities() throws IOException {
        byte[] plugin = classFile("Soak$Plugin");
        List<Activity> activities = new ArrayList<>(Arrays.asList(new Activity("threads", 10, Soak::churnThreads),
                new Activity("classes", 20, () -> loadCompileAndDeoptimise(plugin)),
                new Activity("overflows", 20, Soak::overflowStack), new Activity("allocations", 5, Soak::allocate),
                new Activity("exceptions", 10, Soak::throwAndCatch), new Activity("processes", 50, Soak::forkAndExec),
                new Activity("collections", 1500, System::gc),
                new Activity("signal handlers", 300, () -> runHabits("handlers", "reset", "once")),
                new Activity("libraries", 500, () -> runHabits("libraries"))));
        for (Method method : Thread.class.getMethods()) {
            if (method.getName().equals("startVirtualThread")) {
                activities.add(new Activity("virtual threads", 10, () -> switchVirtualThreads(method)));
            }
        }
        return activities;
    }

    private static void runHabits(String... habits) throws ReflectiveOperationException {
        Method run = Class.forName("Habits").getDeclaredMethod("run", String.class);
        for (String habit : habits) run.invoke(null, habit);
    }

    private static void compute(int steps) {
        long x = sink | 1;
        for (int i = 0; i < steps; i++) x = (x ^ x >>> 29) * 0x9E3779B97F4A7C15L;
        sink = x;
    }

    private static void keep(Object object) {
        RECENT[ThreadLocalRandom.current().nextInt(RECENT.length)] = object;
    }

    /** Holds each kind of lock across a pause, so that others wait for it even on one CPU. */
    private static void contend() {
        synchronized (MONITOR) {
            LockSupport.parkNanos(20_000);
        }
        LOCK.lock();
        try {
            LockSupport.parkNanos(20_000);
        } finally {
            LOCK.unlock();
        }
        keep(new long[64]);
        compute(20_000);
    }

    /** The last thread lives long enough to get a perf event. */
    private static void churnThreads() throws InterruptedException {
        Thread[] threads = new Thread[6];
        for (int i = 0; i < threads.length; i++) threads[i] = new Thread(Soak::contend);
        if (ThreadLocalRandom.current().nextInt(20) == 0)
            threads[5] = new Thread(() -> compute(30_000_000));
        for (Thread thread : threads) thread.start();
        for (Thread thread : threads) thread.join();
    }

    private static void switchVirtualThreads(Method start) throws ReflectiveOperationException, InterruptedException {
        Runnable task = () -> descend(ThreadLocalRandom.current().nextInt(60), () -> {
            for (int i = 0; i < 20; i++) {
                keep(new byte[256]);
                Thread.yield();
            }
            contend();
            catchFromDepth(3);
        });
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 16; i++) threads.add((Thread) start.invoke(null, task));
        for (Thread thread : threads) thread.join();
    }

    private static void descend(int depth, Runnable bottom) {
        if (depth == 0) {
            bottom.run();
        } else {
            descend(depth - 1, bottom);
        }
    }

    /** Each copy is compiled for positive arguments, and so must leave its compiled code for a negative one. */
    public static final class Plugin implements IntToLongFunction {
        public static volatile Object last;

        @Override
        public long applyAsLong(int argument) {
            long sum = 0;
            for (int i = 0; i < 20; i++) sum = sum * 31 + step(argument, i);
            return sum;
        }

        private long step(int argument, int i) {
            if (argument >= 0)
                return argument ^ i;
            last = new Plugin[] {new Plugin(), this};
            return Integer.toString(argument).length();
        }
    }

    private static final class Loader extends ClassLoader {
        Class<?> define(byte[] code) {
            return defineClass(null, code, 0, code.length);
        }
    }

    private static byte[] classFile(String name) throws IOException {
        try (InputStream in = Soak.class.getResourceAsStream(name + ".class")) {
            ByteArrayOutputStream out = new ByteArrayOutputStream();
            for (int next = in.read(); next >= 0; next = in.read()) out.write(next);
            return out.toByteArray();
        }
    }

    private static void loadCompileAndDeoptimise(byte[] code) throws Exception {
        IntToLongFunction plugin = (IntToLongFunction) new Loader().define(code).getConstructor().newInstance();
        for (int burst = 0; burst < 3; burst++) {
            for (int i = 0; i < 10_000; i++) sink += plugin.applyAsLong(i);
            Thread.sleep(3); // for the compiler
        }
        for (int i = 1; i < 200; i++) sink += plugin.applyAsLong(-i);
    }

    private static int recurse(int depth) {
        keep(new int[8]);
        return recurse(depth + 1) + 1;
    }

    private static void overflowStack() {
        try {
            sink += recurse(0);
        } catch (StackOverflowError expected) {
            compute(1000);
        }
    }

    private static void allocate() {
        for (int i = 0; i < 2000; i++) keep(new byte[16 << (i % 8)]);
        for (int i = 0; i < 200; i++) keep(String.format("%d of %s", i, Thread.currentThread().getName()));
        byte[] large = new byte[1 << (16 + ThreadLocalRandom.current().nextInt(6))];
        System.arraycopy(large, 0, large, large.length / 2, large.length / 2);
        sink += large[large.length - 1];
    }

    private static void catchFromDepth(int depth) {
        try {
            descend(depth, () -> { throw new IllegalStateException("expected"); });
        } catch (IllegalStateException expected) {
            sink++;
        }
    }

    /** The JVM learns of a null pointer or a division by zero through a signal. */
    private static void throwAndCatch() {
        for (int i = 0; i < 40; i++) {
            catchFromDepth(i);
            try {
                int[] maybe = i % 4 == 0 ? null : new int[i % 2];
                sink += i / maybe.length;
            } catch (NullPointerException | ArithmeticException expected) {
                sink++;
            }
        }
    }

    private static void forkAndExec() throws IOException, InterruptedException {
        Process child = new ProcessBuilder("sh", "-c", "exit 7").inheritIO().start();
        if (child.waitFor() != 7)
            throw new IllegalStateException("a child ended with " + child.exitValue());
    }
}
