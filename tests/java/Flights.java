import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import jdk.jfr.Configuration;
import jdk.jfr.Recording;

/** Makes JFR files whose true contents are known. The argument names the scene, and the file is SCENE.jfr. */
public class Flights {
    static volatile Object sink;

    public static void main(String[] args) throws Exception {
        String scene = args[0];
        try (Recording earlier = new Recording(); Recording recording = new Recording()) {
            if (scene.startsWith("allocate")) {
                if (scene.endsWith("defaults")) {
                    recording.setSettings(Configuration.getConfiguration("profile").getSettings());
                }
                recording.enable("jdk.ObjectAllocationSample").with("throttle", "off").withStackTrace();
                allocate(1_000_000);
                recording.start();
                allocate(200_000);
            } else {
                earlier.enable("jdk.ThreadPark");
                earlier.start();
                Thread waiter = new Thread(Flights::parkUntilInterrupted);
                waiter.start();
                Thread.sleep(1500);
                recording.enable("jdk.JavaExceptionThrow").withStackTrace();
                recording.enable("jdk.ThreadPark").withThreshold(Duration.ZERO);
                recording.start();
                waiter.interrupt();
                waiter.join();
                sink = new AssertionError();
            }
            recording.stop();
            recording.dump(Path.of(scene + ".jfr"));
        }
    }

    /** Stands still in three ways, beside a pool that has nothing to do for longer. */
    public static class Stalled {
        public static void main(String[] args) throws Exception {
            ExecutorService pool = Executors.newFixedThreadPool(1);
            pool.submit(() -> {}).get();
            nap();
            awaitReply();
            System.gc();
            pool.submit(() -> {}).get();
            nap();
            nap();
            nap();
            pool.shutdown();
            pool.awaitTermination(1, TimeUnit.MINUTES);
        }

        static void nap() throws InterruptedException {
            Thread.sleep(200);
        }

        static void awaitReply() throws IOException {
            try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                    Socket client = new Socket(server.getInetAddress(), server.getLocalPort())) {
                server.accept().getOutputStream().write(1);
                client.getInputStream().read();
            }
        }
    }

    static void allocate(int kibibytes) {
        for (int i = 0; i < kibibytes; i++) {
            sink = new byte[1008];
        }
    }

    static void parkUntilInterrupted() {
        while (!Thread.interrupted()) {
            LockSupport.park();
        }
    }

    /** Makes 100,000 exceptions, for a recording that the command line starts. */
    public static class Thrower {
        public static void main(String[] args) throws Exception {
            for (int i = 0; i < 100_000; i++) {
                sink = new IllegalStateException();
                if (i % 1000 == 0) {
                    Thread.sleep(5);
                }
            }
        }
    }
}
