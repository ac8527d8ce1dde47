import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/**
 * A pool of threads that share 200 small tasks a second, each at a depth of 40 calls. Usage: {@code Idle THREADS}.
 * Prints the CPU time of the process after a warm-up, in percent of one CPU.
 */
public final class Idle {
    private static final BlockingQueue<Integer> TASKS = new LinkedBlockingQueue<>();

    private Idle() {}

    private static void serve(int depth) throws InterruptedException {
        if (depth > 0)
            serve(depth - 1);
        while (true) Thread.sleep(TASKS.take());
    }

    private static void offerTasks(int seconds) throws InterruptedException {
        for (int i = 0; i < 200 * seconds; i++) {
            TASKS.put(2);
            Thread.sleep(5);
        }
    }

    private static long cpu() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < Integer.parseInt(arguments[0]); i++) {
            Thread thread = new Thread(() -> {
                try {
                    serve(40);
                } catch (InterruptedException e) {
                    throw new IllegalStateException(e);
                }
            });
            thread.setDaemon(true);
            thread.start();
        }
        offerTasks(2);
        long cpuBefore = cpu();
        long began = System.nanoTime();
        offerTasks(8);
        System.out.println(100.0 * (cpu() - cpuBefore) / (System.nanoTime() - began));
    }
}
