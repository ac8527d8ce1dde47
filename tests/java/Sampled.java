import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.function.LongSupplier;
import java.util.zip.CRC32;

/**
 * Workloads for the CPU sampler that know their own answer. The first argument chooses one. They count in CPU time, so
 * they behave alike on a busy machine, and print what they measured as lines of "name value".
 */
public final class Sampled {
    private static final com.sun.management.ThreadMXBean THREADS =
            (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    private static final byte[] BYTES = new byte[1 << 16];
    private static volatile long sink;
    private static volatile Object kept;

    public static void main(String[] arguments) throws Exception {
        switch (arguments[0]) {
            case "phases":
                phases(arguments.length > 1 ? Double.parseDouble(arguments[1]) : 0.5);
                break;
            case "deep":
                descend(1500, Sampled::shallowEnough);
                descend(3000, Sampled::tooDeep);
                break;
            case "threads":
                shortThreads();
                break;
            case "kernel":
                print("readZeros", repeat(0.6, Sampled::readZeros));
                print("compute", repeat(0.6, Sampled::compute));
                break;
            case "allocate":
                allocate();
                break;
            case "unload":
                repeat(0.8, Sampled::runAndUnload);
                break;
            case "churn":
                churn();
                break;
            case "spin":
                repeat(0.3, Sampled::compute);
                System.out.println("ready");
                repeat(Double.parseDouble(arguments[1]), Sampled::compute);
                break;
            default:
                System.exit(Integer.parseInt(arguments[0]));
        }
    }

    private static void print(String name, double value) {
        System.out.println(name + " " + value);
    }

    /**
     * Returns the seconds of CPU time that it really took. It seldom reads the thread's clock, because Linux takes that
     * as a chance to switch threads: on a busy machine, this one would always leave just before the scheduler's tick.
     */
    private static double repeat(double seconds, Runnable work) {
        long start = THREADS.getCurrentThreadCpuTime();
        long used = 0;
        do {
            long until = System.nanoTime() + (long) Math.max(seconds * 1e9 - used, seconds * 1e9 / 20);
            do {
                work.run();
            } while (System.nanoTime() < until);
            used = THREADS.getCurrentThreadCpuTime() - start;
        } while (used < seconds * 1e9);
        return used / 1e9;
    }

    private static void phases(double seconds) {
        print("compute", repeat(seconds, Sampled::compute));
        print("interpret", repeat(seconds, Sampled::interpret));
        print("checksum", repeat(seconds, Sampled::checksum));
        print("dispatch", repeat(seconds, Sampled::dispatch));
    }

    private static long mix(long x) {
        x = (x ^ x >>> 29) * 0x9E3779B97F4A7C15L;
        return (x ^ x >>> 31) * 0xBF58476D1CE4E5B9L;
    }

    private static void compute() {
        long x = sink | 1;
        for (int i = 0; i < 50_000; i++) x = mix(x);
        sink = x;
    }

    /** Tests keep this from being compiled. */
    private static void interpret() {
        long x = sink;
        for (int i = 0; i < 50_000; i++) x = x * 31 + i;
        sink = x;
    }

    /** Runs in a stub of the JVM. */
    private static void checksum() {
        CRC32 crc = new CRC32();
        for (int i = 0; i < 50; i++) crc.update(BYTES, 0, BYTES.length);
        sink = crc.getValue();
    }

    private static final LongSupplier[] TARGETS = {() -> 1, () -> 2, () -> 3, () -> 4};

    /** Spends its time in dispatch stubs, prologues and epilogues. */
    private static void dispatch() {
        long x = 0;
        for (int i = 0; i < 50_000; i++) x += TARGETS[i & 3].getAsLong();
        sink = x;
    }

    private static void descend(int depth, Runnable bottom) {
        if (depth == 0) {
            bottom.run();
        } else {
            descend(depth - 1, bottom);
        }
    }

    private static void shallowEnough() {
        repeat(0.2, Sampled::compute);
    }

    private static void tooDeep() {
        repeat(0.2, Sampled::compute);
    }

    private static void shortThreads() throws InterruptedException {
        double[] seconds = {0};
        for (int i = 0; i < 1000; i++) {
            Thread thread = new Thread(() -> seconds[0] += repeat(0.001, Sampled::compute), "short-lived worker " + i);
            thread.start();
            thread.join();
        }
        print("compute", seconds[0]);
    }

    private static final ByteBuffer ZEROS = ByteBuffer.allocateDirect(8 << 20);

    private static void readZeros() {
        try (FileInputStream in = new FileInputStream("/dev/zero"); FileChannel channel = in.getChannel()) {
            for (int i = 0; i < 10; i++) channel.read(ZEROS.clear());
        } catch (IOException e) {
            throw new IllegalStateException(e);
        }
    }

    @SuppressWarnings("deprecation") // the successor of getId is newer than Java 11
    private static long allocatedHere() {
        return THREADS.getThreadAllocatedBytes(Thread.currentThread().getId());
    }

    /** Half of the bytes come from a thread that is dead by the end. */
    private static void allocate() throws InterruptedException {
        long[] bytes = {0};
        Runnable work = () -> {
            Object[] survivors = new Object[100_000];
            for (int i = 0; i < 4_000_000; i++) survivors[i % survivors.length] = new byte[100];
            kept = survivors;
            bytes[0] += allocatedHere();
        };
        Thread thread = new Thread(work);
        thread.start();
        thread.join();
        work.run();
        print("allocated", bytes[0]);
        print("collections",
                ManagementFactory.getGarbageCollectorMXBeans()
                        .stream()
                        .mapToLong(GarbageCollectorMXBean::getCollectionCount)
                        .sum());
    }

    private static int overflow(int depth) {
        return overflow(depth + 1) + 1;
    }

    /** What makes the JVM's stacks hard to walk: overflows, exceptions, fresh call sites and child processes. */
    private static void churn() throws IOException, InterruptedException {
        for (int round = 0; round < 4; round++) {
            try {
                overflow(0);
            } catch (StackOverflowError e) {
                kept = e;
            }
            for (int i = 0; i < 2000; i++) kept = new IllegalStateException(String.format("%d", i));
            runAndUnload();
            if (new ProcessBuilder("true").start().waitFor() != 0)
                throw new IllegalStateException("child died");
        }
    }

    public static final class Disposable implements Runnable {
        static long result;

        @Override
        public void run() {
            for (int i = 0; i < 500_000; i++) result = result * 31 + i;
        }
    }

    private static final class Loader extends ClassLoader {
        Class<?> define(byte[] code) {
            return defineClass(null, code, 0, code.length);
        }
    }

    private static void runAndUnload() {
        try (InputStream in = Sampled.class.getResourceAsStream("Sampled$Disposable.class")) {
            byte[] code = in.readAllBytes();
            for (int i = 0; i < 5; i++) ((Runnable) new Loader().define(code).getConstructor().newInstance()).run();
        } catch (IOException | ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
        System.gc();
    }
}
