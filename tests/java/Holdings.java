import java.io.InputStream;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.zip.Deflater;
import javax.management.ObjectName;

/** Takes known amounts of memory, of the kinds that its arguments name, in their order. */
public class Holdings {
    private static final int MIB = 1 << 20;
    private static final List<Object> KEPT = new ArrayList<>();
    private static volatile Object sink;

    public static class Plugin {
        public String describe(int n) {
            return Integer.toString(n) + Long.toHexString(n) + Double.toString(n);
        }
    }

    private static class PluginLoader extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass("Holdings$Plugin", bytes, 0, bytes.length);
        }
    }

    /** 64 MiB. */
    static void makeRows(List<Object> into) {
        for (int i = 0; i < 16 * 1024; i++) into.add(new byte[4096 - 16]);
    }

    static void makeGarbage() {
        for (int i = 0; i < 100_000; i++) sink = new byte[2000];
    }

    /** They live through two collections, or for two seconds without any, and are garbage when the program ends. */
    static void useRowsBriefly() throws InterruptedException {
        List<Object> rows = new ArrayList<>();
        makeRows(rows);
        for (int collection = 0; collection < 2; collection++) {
            WeakReference<Object> canary = new WeakReference<>(new Object());
            for (int i = 0; canary.get() != null && i < 100; i++) Thread.sleep(10);
        }
        sink = rows.get(rows.size() - 1);
    }

    /** 48 MiB. */
    static void allocateBuffers() {
        for (int i = 0; i < 48; i++) KEPT.add(ByteBuffer.allocateDirect(MIB));
    }

    /** zlib takes 256 KiB for each, and this touches over half of that. */
    static void openDeflaters() {
        for (int i = 0; i < 256; i++) {
            Deflater deflater = new Deflater(1);
            deflater.setInput(new byte[70_000]);
            deflater.deflate(new byte[1024]);
            KEPT.add(deflater);
        }
    }

    static void descend(int depth, CountDownLatch arrived) throws InterruptedException {
        if (depth > 0) {
            descend(depth - 1, arrived);
        } else {
            arrived.countDown();
            Thread.sleep(300_000);
        }
    }

    static void startWorkers() throws InterruptedException {
        CountDownLatch arrived = new CountDownLatch(200);
        for (int i = 0; i < 200; i++) {
            Thread worker = new Thread(() -> {
                try {
                    descend(3000, arrived);
                } catch (InterruptedException e) {
                    Thread.currentThread().interrupt();
                }
            });
            worker.setDaemon(true);
            worker.start();
        }
        arrived.await();
    }

    static void loadPlugins(int count) throws Exception {
        try (InputStream in = Holdings.class.getResourceAsStream("Holdings$Plugin.class")) {
            byte[] bytes = in.readAllBytes();
            for (int i = 0; i < count; i++) KEPT.add(new PluginLoader().define(bytes));
        }
    }

    /** 32 MiB. */
    static void mapFile() throws Exception {
        Path file = Files.createTempFile(Path.of("."), "mapped", "");
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            MappedByteBuffer buffer = channel.map(FileChannel.MapMode.READ_WRITE, 0, 32 * MIB);
            for (int at = 0; at < 32 * MIB; at += 4096) buffer.put(at, (byte) 1);
            KEPT.add(buffer);
        }
        Files.delete(file);
    }

    /** What the JVM and the kernel say. Asking takes memory at first, so it asks twice. */
    static void report() throws Exception {
        for (int i = 0; i < 2; i++) {
            Object tracked = ManagementFactory.getPlatformMBeanServer().invoke(
                    new ObjectName("com.sun.management:type=DiagnosticCommand"), "vmNativeMemory",
                    new Object[] {new String[] {"summary"}}, new String[] {String[].class.getName()});
            Files.writeString(Path.of("tracked"), tracked.toString());
            Files.writeString(Path.of("smaps"), Files.readString(Path.of("/proc/self/smaps")));
            Runtime runtime = Runtime.getRuntime();
            Files.writeString(Path.of("used"), Long.toString(runtime.totalMemory() - runtime.freeMemory()));
        }
    }

    public static void main(String[] kinds) throws Exception {
        for (String kind : kinds) {
            switch (kind) {
                case "heap":
                    makeRows(KEPT);
                    break;
                case "brief":
                    useRowsBriefly();
                    break;
                case "garbage":
                    makeGarbage();
                    break;
                case "direct":
                    allocateBuffers();
                    break;
                case "zlib":
                    openDeflaters();
                    break;
                case "threads":
                    startWorkers();
                    break;
                case "classes":
                    loadPlugins(6000);
                    break;
                case "more-classes":
                    loadPlugins(40_000);
                    break;
                case "mapped":
                    mapFile();
                    break;
                case "report":
                    report();
                    break;
                case "wait":
                    System.out.println("ready");
                    System.in.read();
                    break;
                default:
                    break;
            }
        }
    }
}
