import java.io.FileOutputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.channels.Selector;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Usage: Waits platform|virtual STEP... In most steps a new thread waits in a lambda of that step, which the main
 * thread ends, mostly from `release`, after a tenth of a second or more. Each step prints its name and its seconds.
 */
public final class Waits {
    private static final int MILLIS = 100;
    private static boolean virtual;

    private Waits() {}

    interface Action {
        void run() throws Exception;
    }

    static final class Gate {}

    static Thread start(Action action) throws Exception {
        Runnable task = () -> {
            try {
                action.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        };
        if (virtual)
            return (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task);
        Thread thread = new Thread(task, "waiter");
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void untilBlocked(Thread thread) throws InterruptedException {
        while (thread.getState() == Thread.State.RUNNABLE) Thread.sleep(1);
    }

    /** A thread that blocks in native code stays RUNNABLE, so it is known to be there by its stack. */
    static void untilInNativeCode(Thread thread, String method) throws InterruptedException {
        while (thread.getState() == Thread.State.RUNNABLE) {
            StackTraceElement[] stack = thread.getStackTrace();
            if (stack.length > 0 && stack[0].isNativeMethod() && stack[0].getMethodName().matches(method))
                return;
            Thread.sleep(1);
        }
    }

    static void release(Action action) throws Exception {
        Thread.sleep(MILLIS);
        action.run();
    }

    static void nap() throws Exception {
        start(() -> Thread.sleep(MILLIS)).join();
    }

    static void latch() throws Exception {
        CountDownLatch latch = new CountDownLatch(1);
        Thread thread = start(() -> latch.await());
        untilBlocked(thread);
        release(latch::countDown);
        thread.join();
    }

    static void lock() throws Exception {
        ReentrantLock lock = new ReentrantLock();
        lock.lock();
        Thread thread = start(() -> lock.lock());
        untilBlocked(thread);
        release(lock::unlock);
        thread.join();
    }

    static void enter(Gate gate) {
        synchronized (gate) {
            gate.notifyAll();
        }
    }

    static Thread hold(Gate gate, Action waiter) throws Exception {
        synchronized (gate) {
            Thread thread = start(waiter);
            untilBlocked(thread);
            Thread.sleep(MILLIS);
            return thread;
        }
    }

    static void monitor() throws Exception {
        Gate gate = new Gate();
        hold(gate, () -> enter(gate)).join();
    }

    static void notified() throws Exception {
        Gate gate = new Gate();
        Thread thread = start(() -> {
            synchronized (gate) {
                gate.wait();
    }
});
untilBlocked(thread);
release(() -> enter(gate));
thread.join();
}

static void socket() throws Exception {
    try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
            Socket client = new Socket(server.getInetAddress(), server.getLocalPort()); Socket peer = server.accept()) {
        Thread thread = start(() -> client.getInputStream().read());
        untilInNativeCode(thread, "read0");
        release(() -> peer.getOutputStream().write(1));
        thread.join();
    }
}

static void accept() throws Exception {
    try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress()); Socket client = new Socket()) {
        Thread thread = start(() -> server.accept().close());
        untilInNativeCode(thread, "accept");
        release(() -> client.connect(new InetSocketAddress(server.getInetAddress(), server.getLocalPort())));
        thread.join();
    }
}

static void select() throws Exception {
    try (Selector selector = Selector.open()) {
        start(() -> selector.select(MILLIS)).join();
    }
}

static void child() throws Exception {
    Process process = new ProcessBuilder("cat").start();
    Thread thread = start(() -> process.waitFor());
    untilBlocked(thread);
    release(() -> process.getOutputStream().close());
    thread.join();
}

/** Reads that the page cache serves, each long enough to be a wait if it had blocked. */
static void cached() throws IOException {
    byte[] bytes = new byte[4 << 20];
    try (FileOutputStream out = new FileOutputStream("cached")) {
        out.write(bytes);
    }
    try (RandomAccessFile file = new RandomAccessFile("cached", "r")) {
        for (int i = 0; i < 200; i++) {
            file.seek(0);
            file.readFully(bytes);
        }
    }
}

static void cross(Gate first, Gate second, CountDownLatch both) throws InterruptedException {
    synchronized (first) {
        both.countDown();
        both.await();
        enter(second);
    }
}

static void deadlock() throws Exception {
    Gate left = new Gate();
    Gate right = new Gate();
    CountDownLatch both = new CountDownLatch(2);
    for (Thread thread : new Thread[] {start(() -> cross(left, right, both)), start(() -> cross(right, left, both))}) {
        while (thread.getState() != Thread.State.BLOCKED) Thread.sleep(1);
    }
    Thread.sleep(MILLIS);
}

static void crowd() throws Exception {
    CountDownLatch never = new CountDownLatch(1);
    Thread[] threads = new Thread[20_000];
    for (int i = 0; i < threads.length; i++) threads[i] = start(() -> never.await());
    for (Thread thread : threads) untilBlocked(thread);
}

static void spin() throws Exception {
    start(() -> {
        for (int i = 0; i < 100_000_000; i++) virtual |= System.identityHashCode(Gate.class) == 0;
        Thread.sleep(MILLIS);
    }).join();
}

static void collect() {
    System.gc();
}

static void litter() {
    byte[][] kept = new byte[16][];
    for (int i = 0; i < 20_000; i++) kept[i % kept.length] = new byte[10_000];
}

static void dump() {
    Thread.getAllStackTraces();
}

static void hang() throws InterruptedException {
    System.out.println("ready");
    Thread.sleep(60_000);
}

public static void main(String[] arguments) throws Exception {
    virtual = arguments[0].equals("virtual");
    for (int i = 1; i < arguments.length; i++) {
        long began = System.nanoTime();
        Waits.class.getDeclaredMethod(arguments[i]).invoke(null);
        System.out.println(arguments[i] + " " + (System.nanoTime() - began) / 1e9);
    }
}
}
