import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;

/** A virtual thread waits for a lock and then idles. Prints the least seconds of each, and the whole. Needs JDK 21. */
public class VirtualWaits {
    private static final ReentrantLock lock = new ReentrantLock();
    private static final CountDownLatch done = new CountDownLatch(1);

    static void acquire() {
        lock.lock();
    }

    static void idle() {
        try {
            done.await();
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Lets the thread park, and then keeps it waiting. Returns the seconds of that. */
    static double keepWaiting(Thread thread) throws InterruptedException {
        while (thread.getState() != Thread.State.WAITING) Thread.sleep(1);
        long began = System.nanoTime();
        Thread.sleep(300);
        return (System.nanoTime() - began) / 1e9;
    }

    public static void main(String[] arguments) throws Exception {
        long began = System.nanoTime();
        lock.lock();
        CountDownLatch acquired = new CountDownLatch(1);
        Runnable work = () -> {
            acquire();
            acquired.countDown();
            idle();
        };
        Thread thread = (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, work);
        double locked = keepWaiting(thread);
        lock.unlock();
        acquired.await();
        double idled = keepWaiting(thread);
        done.countDown();
        thread.join();
        System.out.println(locked + " " + idled + " " + (System.nanoTime() - began) / 1e9);
    }
}
