import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.channels.Selector;
import java.util.Timer;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;

/** Waits that hold up work, in methods named `held...`, beside those that hold up none, in `idle...`. */
public final class Bystanders {
    private static final BlockingQueue<Waits.Action> TASKS = new LinkedBlockingQueue<>();
    private static final BlockingQueue<Integer> CONNECTIONS = new LinkedBlockingQueue<>();
    private static final int ROUNDS = 10;
    private static final int WORKERS = 4;

    private Bystanders() {}

    static Thread start(Runnable body) {
        Thread thread = new Thread(body);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void run(Waits.Action action) {
        try {
            action.run();
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }

    static void idleWorker() throws Exception {
        while (true) TASKS.take().run();
    }

    static void idleTimer() throws InterruptedException {
        while (true) Thread.sleep(20);
    }

    static void idleAcceptor() throws Exception {
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            server.accept().close();
        }
    }

    static void idleSelector() throws Exception {
        try (Selector selector = Selector.open()) {
            while (true) selector.select(50);
        }
    }

    static void idleForever() throws InterruptedException {
        new CountDownLatch(1).await();
    }

    static int heldByPool() throws InterruptedException {
        return CONNECTIONS.take();
    }

    static void heldBySleep() throws InterruptedException {
        Thread.sleep(20);
    }

    static void heldByExecutor(ExecutorService executor) throws Exception {
        executor.submit(() -> run(Bystanders::heldBySleep)).get();
    }

    static void heldInOwnThread() throws InterruptedException {
        for (int i = 0; i < 100; i++) Thread.sleep(20);
    }

    static void heldByWorkers(ExecutorService executor) throws InterruptedException {
        CountDownLatch done = new CountDownLatch(WORKERS);
        for (int i = 0; i < WORKERS; i++) {
            TASKS.put(() -> {
                int connection = heldByPool();
                heldByExecutor(executor);
                CONNECTIONS.put(connection);
                done.countDown();
            });
        }
        done.await();
    }

    public static void main(String[] arguments) throws Exception {
        new Timer(true);
        for (int i = 0; i < 3 * WORKERS; i++) start(() -> run(Bystanders::idleWorker));
        start(() -> run(Bystanders::idleTimer));
        start(() -> run(Bystanders::idleAcceptor));
        start(() -> run(Bystanders::idleSelector));
        start(() -> run(Bystanders::idleForever));
        ExecutorService executor = Executors.newFixedThreadPool(WORKERS);
        CONNECTIONS.put(1);
        for (int i = 0; i < ROUNDS; i++) heldByWorkers(executor);
        start(() -> run(Bystanders::heldInOwnThread)).join();
        executor.shutdown();
    }
}
