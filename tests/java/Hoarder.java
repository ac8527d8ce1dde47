import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;

/**
 * Holds memory in known ways, prints "ready" and waits for a minute. The argument is "healthy" (holds nothing), "map"
 * (one map of 20,000 sessions, and a sample of every other way) or "threads" (20 threads with 1 MB each).
 */
public final class Hoarder {
    static final class Session {
        final byte[] buffer = new byte[1000];
    }

    static final class Link {
        Link next;
        Object payload;
    }

    static final class ChainEnd {}

    static final class Shared {}

    static final class Cached {}

    static final class Worker extends Thread {
        private final CountDownLatch started = new CountDownLatch(1);

        Worker(String name) {
            super(name);
            setDaemon(true);
        }

        @Override
        public void run() {
            work();
        }

        private void work() {
            long[] scratch = new long[125_000];
            started.countDown();
            pause();
            System.out.println(scratch.length);
        }
    }

    static Map<String, Session> sessions;
    static Link chain;
    static Shared direct;
    static List<Shared> listed;
    static WeakReference<Shared> watched;
    static SoftReference<Cached> cached;

    private Hoarder() {}

    public static void main(String[] args) throws InterruptedException {
        if (args[0].equals("map")) {
            hoard();
        }
        int workers = args[0].equals("map") ? 1 : args[0].equals("threads") ? 20 : 0;
        for (int i = 0; i < workers; i++) {
            Worker worker = new Worker("worker of customer-" + i);
            worker.start();
            worker.started.await();
        }
        System.out.println("ready");
        pause();
    }

    private static void hoard() {
        sessions = new HashMap<>();
        for (int i = 0; i < 20_000; i++) {
            sessions.put("token-" + i, new Session());
        }
        chain = new Link();
        Link last = chain;
        for (int i = 1; i < 50_000; i++) {
            last.next = new Link();
            last = last.next;
        }
        last.payload = new ChainEnd();
        direct = new Shared();
        listed = new ArrayList<>(List.of(direct));
        watched = new WeakReference<>(direct);
        cached = new SoftReference<>(new Cached());
    }

    private static void pause() {
        try {
            Thread.sleep(60_000);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
