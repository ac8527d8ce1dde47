import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.apache.catalina.Lifecycle;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.core.StandardContext;
import org.apache.catalina.startup.Tomcat;
import org.apache.tomcat.SimpleInstanceManager;

/**
 * A server with one leak, or one habit that looks like a leak, beside a catalogue and a full cache. It listens on
 * loopback for two minutes at most. Usage: Market PORT FOLDER CASE
 */
@SuppressWarnings("serial")
public class Market extends HttpServlet {
    static final Logger LOG = Logger.getLogger("org.apache");
    static final AtomicLong REQUESTS = new AtomicLong();
    static final List<String> CATALOGUE = new ArrayList<>();
    static final Cache<Long, String> PAGES = CacheBuilder.newBuilder().maximumSize(300).build();
    static final Cache<Long, String> QUOTES = CacheBuilder.newBuilder().build();
    static final Cache<Long, byte[]> CARTS = CacheBuilder.newBuilder().expireAfterWrite(3, TimeUnit.SECONDS).build();
    static final Map<Long, Object> BY_NUMBER = new ConcurrentHashMap<>();
    static final List<Object> KEPT = new CopyOnWriteArrayList<>();
    static final ThreadLocal<List<String>> TRAIL = ThreadLocal.withInitial(ArrayList::new);
    static final StringBuffer JOURNAL = new StringBuffer();
    static String chosen;
    static volatile Object latest;

    /** Defined again and again. */
    public static class Rule {}

    static class RuleLoader extends ClassLoader {
        Class<?> compile() throws IOException {
            try (InputStream in = Market.class.getResourceAsStream("Market$Rule.class")) {
                byte[] bytes = in.readAllBytes();
                return defineClass("Market$Rule", bytes, 0, bytes.length);
            }
        }
    }

    static String text(long number, int copies) {
        return ("item " + number + ", ").repeat(copies);
    }

    static void quote(long number) {
        QUOTES.put(number, ("quote " + number).repeat(40));
    }

    static void audit(HttpServletRequest request) {
        TRAIL.get().add(request.getRequestURI().repeat(300));
    }

    static void subscribe() {
        long[] lines = new long[40];
        Runnable listener = () -> lines[0]++;
        KEPT.add(listener);
    }

    /** One in ten is never closed. */
    static void openSession(long number) {
        BY_NUMBER.put(number, new byte[4000]);
        if (number % 10 != 0)
            BY_NUMBER.remove(number - 200);
    }

    static void journal(long number) {
        JOURNAL.append(text(number, 100));
    }

    static void export() {
        KEPT.add(new byte[2 << 20]);
    }

    static ByteBuffer upload() {
        return ByteBuffer.allocateDirect(128 << 10);
    }

    static void notifyLater(boolean shutsDown) {
        ExecutorService executor = Executors.newSingleThreadExecutor();
        executor.execute(() -> latest = text(0, 1));
        if (shutsDown)
            executor.shutdown();
        else
            KEPT.add(executor);
    }

    static void fillCart(long number) {
        CARTS.put(number, new byte[8000]);
    }

    static void replaceAtRandom() {
        BY_NUMBER.put(ThreadLocalRandom.current().nextLong(400), new byte[20_000]);
    }

    static void memoise() {
        BY_NUMBER.computeIfAbsent(ThreadLocalRandom.current().nextLong(400), key -> new byte[20_000]);
    }

    static void reloadPrices() {
        List<String> prices = new ArrayList<>();
        for (int i = 0; i < 20_000; i++) prices.add(text(i, 20));
        BY_NUMBER.put(0L, prices);
    }

    static void leak(long number, HttpServletRequest request) throws IOException {
        switch (chosen) {
            case "cache" -> quote(number);
            case "thread-local" -> audit(request);
            case "listener" -> subscribe();
            case "session" -> openSession(number);
            case "journal" -> journal(number);
            default -> {
                if (chosen.equals("arrays") && number % 50 == 0)
                    export();
                if (chosen.equals("direct") && number % 10 == 0)
                    KEPT.add(upload());
                if (chosen.equals("threads") && number % 20 == 0)
                    notifyLater(false);
                if (chosen.equals("loaders") && number % 4 == 0)
                    KEPT.add(new RuleLoader().compile());
            }
        }
    }

    static void seemToLeak(long number) throws IOException {
        switch (chosen) {
            case "expiring" -> fillCart(number);
            case "random-eviction" -> replaceAtRandom();
            case "memo" -> memoise();
            default -> {
                if (chosen.equals("reload") && number % 500 == 1)
                    reloadPrices();
                if (chosen.equals("off-heap-churn") && number % 10 == 0) {
                    latest = List.of(upload(), new RuleLoader().compile());
                    notifyLater(true);
                }
            }
        }
    }

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        long number = REQUESTS.incrementAndGet();
        String page = text(number, 400);
        PAGES.put(number, page);
        leak(number, request);
        seemToLeak(number);
        response.getWriter().write(page);
    }

    public static void main(String[] arguments) throws Exception {
        LOG.setLevel(Level.SEVERE);
        chosen = arguments[2];
        for (int i = 0; i < 100_000; i++) CATALOGUE.add(text(i, 20));
        Connector connector = new Connector();
        connector.setPort(Integer.parseInt(arguments[0]));
        connector.setProperty("address", "127.0.0.1");
        StandardContext context = new StandardContext();
        context.setPath("");
        context.setInstanceManager(new SimpleInstanceManager());
        context.addLifecycleListener(event -> {
            if (event.getType().equals(Lifecycle.CONFIGURE_START_EVENT))
                context.setConfigured(true);
        });
        Tomcat.addServlet(context, "market", new Market()).addMapping("/");
        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir(arguments[1]);
        tomcat.setConnector(connector);
        tomcat.getHost().addChild(context);
        tomcat.start();
        Thread.sleep(120_000);
        System.exit(0);
    }
}
