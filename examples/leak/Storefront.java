import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/** A shop with a leak: each visitor's basket subscribes to price changes, and never leaves. Usage: Storefront VISITS */
public final class Storefront {
    private static final int PAGES_A_VISIT = 20;
    private static final int CACHED_PAGES = 200;

    private static final List<Runnable> priceListeners = new ArrayList<>();
    /** This one is bounded, so it is no leak. */
    private static final Deque<byte[]> pageCache = new ArrayDeque<>();

    private Storefront() {}

    private static final class Basket {
        private final long[] prices = new long[1024];

        void reprice() {
            prices[0]++;
        }
    }

    private static void renderPage() {
        pageCache.addLast(new byte[16 * 1024]);
        if (pageCache.size() > CACHED_PAGES) {
            pageCache.removeFirst();
        }
    }

    private static void visit() {
        Basket basket = new Basket();
        priceListeners.add(basket::reprice);
        for (int page = 0; page < PAGES_A_VISIT; page++) {
            renderPage();
        }
    }

    public static void main(String[] args) throws InterruptedException {
        for (int visits = Integer.parseInt(args[0]); visits > 0; visits--) {
            visit();
            Thread.sleep(2);
        }
    }
}
