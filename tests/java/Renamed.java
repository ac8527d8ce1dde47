import java.io.IOException;
import java.util.concurrent.locks.LockSupport;

/** Works on threads with long and changing names, once it has read a line of input. */
public final class Renamed {
    private static volatile boolean started;

    private Renamed() {}

    public static void main(String[] arguments) throws InterruptedException, IOException {
        Thread steady = new Thread(Renamed::awaitAndWork, "http-nio-8080-exec-1");
        Thread changing = new Thread(Renamed::changeOwnName, "a worker before its first task");
        Thread changed = new Thread(Renamed::awaitAndWork, "a name that is soon replaced");
        Thread[] threads = {steady, changing, changed};
        for (Thread thread : threads) thread.start();
        System.out.println("ready");
        System.in.read();
        changed.setName("a name from another thread");
        started = true;
        for (Thread thread : threads) thread.join();
    }

    private static void awaitAndWork() {
        while (!started) LockSupport.parkNanos(10_000_000);
        Habits.spin(600);
    }

    private static void changeOwnName() {
        while (!started) LockSupport.parkNanos(10_000_000);
        for (int i = 0; i < 20; i++) {
            Thread.currentThread().setName("reading the orders of today");
            read();
            Thread.currentThread().setName("writing the invoices of today");
            write();
        }
    }

    private static void read() {
        Habits.spin(17);
    }

    private static void write() {
        Habits.spin(17);
    }
}
