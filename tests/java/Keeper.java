import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.zip.Deflater;

/** Keeps memory in the way that its argument names. It dumps a.hprof before and b.hprof after. */
public final class Keeper {
    static final class Order {
        final byte[] body = new byte[1000];
        String country = "Norway";
    }

    static final class Upload {
        final ByteBuffer content = ByteBuffer.allocateDirect(1 << 16);
        final ByteBuffer rest = content.slice();
    }

    /** Is loaded once by each of several loaders. */
    public static final class Plugin {
        static final byte[] DATA = new byte[2 << 20];

        private Plugin() {}
    }

    private static final Map<Integer, Order> ORDERS = new HashMap<>();
    private static final List<Upload> UPLOADS = new ArrayList<>();
    private static final List<Deflater> ZIPS = new ArrayList<>();
    private static final List<ClassLoader> RUNNING = new ArrayList<>();
    private static final ThreadLocal<List<Order>> TRAIL = ThreadLocal.withInitial(ArrayList::new);
    private static final ClassValue<byte[]> PLANS = new ClassValue<>() {
        @Override
        protected byte[] computeValue(Class<?> type) {
            return new byte[2 << 20];
        }
    };
    private static final Semaphore ARRIVED = new Semaphore(0);
    private static final CountDownLatch NEVER = new CountDownLatch(1);

    private Keeper() {}

    private static void dump(String file) throws IOException {
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap(file, true);
    }

    private static void stay() {
        ARRIVED.release();
        try {
            NEVER.await();
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    private static void inThread(Runnable work) throws InterruptedException {
        new Thread(work).start();
        ARRIVED.acquire();
    }

    private static void addOrders(int count) {
        for (int i = 0; i < count; i++) {
            ORDERS.put(ORDERS.size(), new Order());
        }
    }

    /** Its local variables are nearer to a root than the static field is. */
    private static void browse() {
        Map<Integer, Order> orders = ORDERS;
        Iterator<Order> place = orders.values().iterator();
        stay();
        orders.put(0, place.next());
    }

    private static void audit() {
        for (int i = 0; i < 1000; i++) {
            TRAIL.get().add(new Order());
        }
        stay();
    }

    private static URLClassLoader loadPlugin() throws ClassNotFoundException {
        URL[] here = {Keeper.class.getProtectionDomain().getCodeSource().getLocation()};
        URLClassLoader loader = new URLClassLoader(here, null);
        Class.forName("Keeper$Plugin", true, loader);
        return loader;
    }

    private static void redeploy() throws ClassNotFoundException, IOException {
        Thread hook = new Thread();
        try (URLClassLoader loader = loadPlugin()) {
            hook.setContextClassLoader(loader);
        }
        Runtime.getRuntime().addShutdownHook(hook);
    }

    private static void keepMany() throws ClassNotFoundException, IOException, InterruptedException {
        addOrders(8000);
        inThread(Keeper::browse);
        for (int i = 0; i < 4; i++) {
            inThread(Keeper::audit);
        }
        for (Class<?> type : List.of(String.class, Long.class, Keeper.class)) {
            PLANS.get(type);
            redeploy();
        }
        RUNNING.add(loadPlugin());
    }

    private static void keepOutside() {
        for (int i = 0; i < 100; i++) {
            UPLOADS.add(new Upload());
            ZIPS.add(new Deflater());
        }
        ZIPS.subList(0, 90).forEach(Deflater::end);
    }

    private static void export() {
        List<Order> rows = new ArrayList<>();
        while (true) {
            rows.add(new Order());
        }
    }

    private static void descend(int depth) {
        if (depth > 0) {
            descend(depth - 1);
        } else {
            stay();
        }
    }

    private static void parkVirtualThreads() throws ReflectiveOperationException, IOException, InterruptedException {
        for (int i = 0; i < 1000; i++) {
            int depth = i % 200;
            Runnable work = () -> descend(depth);
            Thread thread = (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, work);
            ARRIVED.acquire();
            while (thread.getState() != Thread.State.WAITING) {
                Thread.yield();
            }
        }
        String jcmd = System.getProperty("java.home") + "/bin/jcmd";
        new ProcessBuilder(jcmd, Long.toString(ProcessHandle.current().pid()), "GC.class_histogram")
                .redirectOutput(new File("histogram"))
                .start()
                .waitFor();
    }

    public static void main(String[] args) throws ReflectiveOperationException, IOException, InterruptedException {
        addOrders(args[0].equals("countries") ? 10_000 : 100);
        dump("a.hprof");
        switch (args[0]) {
            case "many":
                keepMany();
                break;
            case "countries":
                ORDERS.values().forEach(order -> order.country = new String(order.country.toCharArray()));
                addOrders(20);
                break;
            case "outside":
                keepOutside();
                break;
            case "export":
                new Thread(Keeper::export, "exporter").start();
                return;
            default:
                parkVirtualThreads();
        }
        dump("b.hprof");
        Runtime.getRuntime().halt(0);
    }
}
