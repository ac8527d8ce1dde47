import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;

/** Leaks, and what only looks like them. The arguments are the habits to have, for a fixed number of rounds. */
public final class Keepers {
    private static final int ROUNDS = 150;
    private static final List<Object> kept = new ArrayList<>(ROUNDS); // so that keepLarge makes no Object[]
    private static final StringBuilder journal = new StringBuilder();
    private static final CountDownLatch never = new CountDownLatch(1);
    private static final Map<Integer, byte[]> cache = new LinkedHashMap<>();
    private static volatile Object sink;

    static final class Plugin {}

    static final class Loader extends ClassLoader {
        Class<?> load() throws IOException {
            try (InputStream in = Keepers.class.getResourceAsStream("Keepers$Plugin.class")) {
                byte[] bytes = in.readAllBytes();
                return defineClass("Keepers$Plugin", bytes, 0, bytes.length);
            }
        }
    }

    static void table() {
        for (int i = 0; i < 30_000; i++) kept.add("t".repeat(1000));
    }

    static void leak(List<Object> list) {
        for (int i = 0; i < 100; i++) list.add("l".repeat(1000));
    }

    static void remember(int round) {
        for (int key = 200 * round; key < 200 * (round + 1); key++) {
            cache.put(key, new byte[1000]);
            cache.remove(key - 3000);
        }
    }

    static void keepLarge() {
        kept.add(new byte[1 << 20]);
    }

    static void note() {
        journal.append("j".repeat(100_000));
    }

    static void keepBuffer() {
        kept.add(ByteBuffer.allocateDirect(256 << 10));
    }

    static void dropBuffer() {
        sink = ByteBuffer.allocateDirect(256 << 10).capacity();
    }

    static void keepThread() {
        Thread thread = new Thread(() -> {
            try {
                never.await();
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        });
        thread.setDaemon(true);
        thread.start();
    }

    static void dropThread() throws InterruptedException {
        Thread thread = new Thread(() -> sink = null);
        thread.start();
        thread.join();
    }

    static void keepClass() throws IOException {
        kept.add(new Loader().load());
    }

    static void dropClass() throws IOException {
        sink = new Loader().load().getModifiers();
    }

    static void outsideTheHeap() throws IOException, InterruptedException {
        keepBuffer();
        dropBuffer();
        keepThread();
        dropThread();
        keepClass();
        dropClass();
    }

    static void work(List<String> habits) throws IOException, InterruptedException {
        List<Object> local = new ArrayList<>();
        for (int round = 0; round < ROUNDS; round++) {
            if (habits.contains("leak"))
                leak(kept);
            if (habits.contains("local"))
                leak(local);
            if (habits.contains("cache"))
                remember(round);
            if (habits.contains("large"))
                keepLarge();
            if (habits.contains("journal"))
                note();
            if (habits.contains("outside"))
                outsideTheHeap();
            if (habits.contains("collect") && round % 15 == 0)
                System.gc();
            for (int i = 0; i < 100; i++) sink = new byte[4096];
            Thread.sleep(20);
        }
        sink = local.size();
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        List<String> habits = List.of(args);
        if (habits.contains("table"))
            table();
        if (habits.contains("idle"))
            Thread.sleep(3000);
        else
            work(habits);
        if (habits.contains("stay")) {
            Runtime.getRuntime().addShutdownHook(new Thread(kept::clear));
            System.out.println("ready");
            Thread.sleep(60_000);
        }
    }
}
