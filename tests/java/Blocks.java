import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.Deflater;

/** Usage: Blocks LIBRARY STEP... Takes native memory in known amounts, through tests/native/blocks.cpp. */
public final class Blocks {
    private static final int MALLOC = 0, CALLOC = 1, REALLOC = 2, ALIGNED = 3, CPP = 4, MMAP = 5, HALF = 6, MREMAP = 7;
    private static final long MIB = 1 << 20;
    private static final List<Object> KEPT = new ArrayList<>();

    private Blocks() {}

    static native void take(int way, long bytes, long count, boolean keeps);

    static native int forkAmidAllocations(int children);

    public static void main(String[] arguments) throws IOException, InterruptedException {
        System.load(arguments[0]);
        for (String step : List.of(arguments).subList(1, arguments.length)) {
            if (step.equals("wait")) {
                System.out.println("ready");
                System.in.read();
            } else if (step.equals("fork")) {
                System.out.println(forkAmidAllocations(40) + " children");
            } else if (step.equals("churn")) {
                for (long bytes = 16; bytes <= 4096; bytes *= 4) take(MALLOC, bytes, 4_000_000, false);
            } else {
                for (int round = 0; round < 128; round++) work(step);
            }
        }
    }

    static void work(String step) throws InterruptedException {
        if (step.equals("sizes")) {
            of16(8 * MIB);
            of256(16 * MIB);
            of4k(16 * MIB);
            of64k(16 * MIB);
            of1m(16 * MIB);
        } else {
            final boolean keeps = step.equals("keep");
            if (keeps || step.equals("free"))
                inAllWays(keeps);
            if (step.equals("leak"))
                leak();
            if (step.equals("deflaters"))
                dropDeflater();
            if (step.equals("buffers"))
                keepBuffer();
            take(MALLOC, 1024, 20_000, false);
        }
        Thread.sleep(15);
    }

    static void of16(long bytes) {
        take(MALLOC, 16, bytes / 16, false);
    }

    static void of256(long bytes) {
        take(MALLOC, 256, bytes / 256, false);
    }

    static void of4k(long bytes) {
        take(MALLOC, 4096, bytes / 4096, false);
    }

    static void of64k(long bytes) {
        take(MALLOC, 65536, bytes / 65536, false);
    }

    static void of1m(long bytes) {
        take(MALLOC, MIB, bytes / MIB, false);
    }

    static void inAllWays(boolean keeps) {
        byCalloc(keeps);
        byRealloc(keeps);
        byAligned(keeps);
        byNew(keeps);
        byMmap(keeps);
        byHalfOfMmap(keeps);
        byMremap(keeps);
    }

    static void byCalloc(boolean keeps) {
        take(CALLOC, 4 * MIB, 1, keeps);
    }

    static void byRealloc(boolean keeps) {
        take(REALLOC, 4 * MIB, 1, keeps);
    }

    static void byAligned(boolean keeps) {
        take(ALIGNED, 4 * MIB, 1, keeps);
    }

    static void byNew(boolean keeps) {
        take(CPP, 4 * MIB, 1, keeps);
    }

    static void byMmap(boolean keeps) {
        take(MMAP, 4 * MIB, 1, keeps);
    }

    static void byHalfOfMmap(boolean keeps) {
        take(HALF, 4 * MIB, 1, keeps);
    }

    static void byMremap(boolean keeps) {
        take(MREMAP, 4 * MIB, 1, keeps);
    }

    static void leak() {
        take(MALLOC, 48, 2000, true);
    }

    static void dropDeflater() {
        new Deflater().setInput(new byte[1]);
    }

    static void keepBuffer() {
        KEPT.add(ByteBuffer.allocateDirect(256 << 10));
    }
}
