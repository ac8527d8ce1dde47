import java.io.File;

/** What the shop does for each order besides storing it. Each property makes one step dearer. */
final class Receipts {
    /** More arithmetic in {@link #sign}. */
    private static final int ROUNDS = Integer.getInteger("rounds", 500);
    /** More allocation in {@link #print}. */
    private static final int COPIES = Integer.getInteger("copies", 0);
    /** More system calls in {@link #checkPrinter}. */
    private static final int CHECKS = Integer.getInteger("checks", 0);
    /** Another name for {@link #sign}, at the same cost. */
    private static final boolean RENAMED = Boolean.getBoolean("renamed");

    private final File printer = new File("/dev/null");
    private final byte[][] tray = new byte[64][];
    private long signature = 1;

    void issue(int order) {
        signature = RENAMED ? signReceipt(signature + order) : sign(signature + order);
        print(order);
        checkPrinter();
    }

    private static long sign(long state) {
        for (int round = 0; round < ROUNDS; round++) {
            state = (state ^ state >>> 29) * 0x9E3779B97F4A7C15L + round;
        }
        return state;
    }

    private static long signReceipt(long state) {
        for (int round = 0; round < ROUNDS; round++) {
            state = (state ^ state >>> 29) * 0x9E3779B97F4A7C15L + round;
        }
        return state;
    }

    private void print(int order) {
        for (int copy = 0; copy < COPIES; copy++) {
            tray[(order + copy) % tray.length] = new byte[1024];
        }
    }

    private void checkPrinter() {
        for (int check = 0; check < CHECKS; check++) {
            if (!printer.exists()) {
                throw new IllegalStateException("no printer");
            }
        }
    }
}
