import java.util.ArrayList;
import java.util.List;

/** Three tills take a lock for each payment. Once, a reindexing holds it while it waits for 1.5 s. */
public final class Checkout {
    private static final Object STOCK = new Object();
    private static volatile boolean open = true;
    private static volatile long sink;

    private Checkout() {}

    public static void main(String[] args) throws InterruptedException {
        List<Thread> tills = new ArrayList<>();
        for (int number = 1; number <= 3; number++) {
            tills.add(new Thread(Checkout::serve, "till-" + number));
        }
        tills.forEach(Thread::start);
        plan(1000);
        reindex();
        plan(1000);
        open = false;
        for (Thread till : tills) {
            till.join();
        }
    }

    private static void serve() {
        try {
            while (open) {
                scan(2);
                pay();
                Thread.sleep(5);
            }
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    private static void pay() {
        synchronized (STOCK) {
            sink++;
        }
    }

    private static void reindex() throws InterruptedException {
        synchronized (STOCK) {
            Thread.sleep(1500);
        }
    }

    private static void plan(int millis) {
        scan(millis);
    }

    private static void scan(int millis) {
        for (long end = System.nanoTime() + millis * 1_000_000L; System.nanoTime() < end;) {
            sink += new byte[256].length;
        }
    }
}
