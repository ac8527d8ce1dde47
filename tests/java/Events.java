import java.lang.ref.WeakReference;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;

/** Allocates, keeps, waits and throws in known amounts. The first argument names the scene. */
public final class Events {
    private static final int HEADER = 16;
    private static final Object[] recent = new Object[2];
    private static final List<Object> kept = new ArrayList<>();

    /** Takes 24 bytes, with compact headers too. */
    static final class Point {
        long x;
        int y;
    }

    static final class Gate {}

    static void points(int count) {
        for (int i = 0; i < count; i++) recent[i & 1] = new Point();
    }

    static void pages(int count) {
        for (int i = 0; i < count; i++) recent[i & 1] = new byte[4096 - HEADER];
    }

    static void blocks(int count) {
        for (int i = 0; i < count; i++) recent[i & 1] = new long[(524288 - HEADER) / 8];
    }

    static void keepPages(int count) {
        for (int i = 0; i < count; i++) kept.add(new byte[4096 - HEADER]);
    }

    static void keepHuge(int count) {
        for (int i = 0; i < count; i++) kept.add(new byte[(4 << 20) - HEADER]);
    }

    static void fillCache(int count) {
        for (int i = 0; i < count; i++) kept.add(new int[(4096 - HEADER) / 4]);
    }

    static void descend(int depth) {
        if (depth > 0) {
            descend(depth - 1);
        } else {
            points(100);
        }
    }

    static void crumbs() {
        recent[0] = new byte[96 - HEADER];
    }

    static void beside() {
        for (int round = 0; round < 12_000_000; round++) {
            crumbs();
            recent[1] = new byte[2048 - HEADER];
        }
    }

    static void mix() {
        for (int round = 0; round < 2000; round++) {
            points(20_000);
            pages(128);
            blocks(1);
        }
    }

    /** The VM calls the static initialiser, which is called from a native method. */
    static final class Late {
        static {
            blocks(7);
        }
    }

    static void exact() throws ReflectiveOperationException {
        pages(3);
        Class.forName("Events$Late");
        Method descend = Events.class.getDeclaredMethod("descend", int.class);
        for (int i = 0; i < 2000; i++) descend.invoke(null, 20);
        descend(3000);
    }

    static void retain() {
        keepPages(25_600);
        keepHuge(10);
        pages(100_000);
        recent[0] = recent[1] = null;
        System.gc();
        blocks(10);
    }

    static void awaitYoungCollection() {
        for (WeakReference<Object> canary = new WeakReference<>(new Object()); canary.get() != null;) pages(256);
    }

    /** The pages become old at age 1, and the huge arrays are born old. */
    static void ages() {
        keepPages(2560);
        System.gc();
        keepHuge(2);
        fillCache(512);
        for (int i = 0; i < 3; i++) awaitYoungCollection();
    }

    static void leak() throws InterruptedException {
        fillCache(25_600);
        long start = System.nanoTime();
        for (int round = 0; round < 8; round++) {
            keepPages(2560);
            pages(10_000);
            recent[0] = recent[1] = null;
            System.gc();
            Thread.sleep(Math.max(220, (round + 1) * 300L - (System.nanoTime() - start) / 1_000_000));
        }
        System.out.println(8 * 2560 * 4096 / ((System.nanoTime() - start) / 1e9));
    }

    static void enter(Gate gate) {
        long start = System.nanoTime();
        synchronized (gate) {
            System.out.println((System.nanoTime() - start) / 1e9);
        }
    }

    static void fail(int count) {
        IllegalStateException failure = new IllegalStateException();
        for (int i = 0; i < count; i++) {
            try {
                throw failure;
            } catch (IllegalStateException expected) {
                recent[0] = expected;
            }
        }
    }

    static void waits() throws InterruptedException {
        Gate gate = new Gate();
        Thread waiter = new Thread(() -> enter(gate), "waiter");
        synchronized (gate) {
            waiter.start();
            while (waiter.getState() != Thread.State.BLOCKED) Thread.sleep(1);
            Thread.sleep(1000);
        }
        waiter.join();
        fail(20_000);
    }

    static void acquire(ReentrantLock lock) {
        long start = System.nanoTime();
        lock.lock();
        System.out.println((System.nanoTime() - start) / 1e9);
    }

    static void parks() throws InterruptedException {
        ReentrantLock lock = new ReentrantLock();
        Thread waiter = new Thread(() -> acquire(lock));
        lock.lock();
        waiter.start();
        while (waiter.getState() != Thread.State.WAITING) Thread.sleep(1);
        new CountDownLatch(1).await(700, TimeUnit.MILLISECONDS);
        lock.unlock();
    }

    static void serve() throws InterruptedException {
        System.out.println("ready");
        for (int round = 0; round < 6000; round++) {
            pages(2000);
            Thread.sleep(10);
        }
    }

    public static void main(String[] args) throws ReflectiveOperationException {
        Events.class.getDeclaredMethod(args[0]).invoke(null);
    }
}
