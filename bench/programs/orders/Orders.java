import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Takes orders with HikariCP, H2 and a backend on loopback, beside dozens of idle threads. The property "fault" makes
 * one step slow, and "virtual" puts the work on virtual threads. Its main method does a batch of orders.
 */
public class Orders {
    static final String FAULT = System.getProperty("fault", "");
    static final int WORKERS = 8;

    final HikariDataSource database;
    final ServerSocket backend = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    final Queue<Socket> connections = new ConcurrentLinkedQueue<>();
    final AtomicInteger taken = new AtomicInteger();
    final List<int[]> cache = new ArrayList<>();
    final FileChannel journal;
    volatile long checksum;

    static class Rates {
        static final int VAT;

        static {
            if (FAULT.equals("initialiser"))
                pause(900);
            VAT = 20;
        }
    }

    Orders() throws Exception {
        checksum = Rates.VAT;
        for (int i = 0; i < 500_000; i++) cache.add(new int[1]);
        journal = FileChannel.open(
                Files.createTempFile("orders", ""), StandardOpenOption.WRITE, StandardOpenOption.DELETE_ON_CLOSE);
        HikariConfig config = new HikariConfig();
        config.setJdbcUrl("jdbc:h2:mem:orders");
        config.setMaximumPoolSize(FAULT.equals("pool") ? 3 : WORKERS);
        database = new HikariDataSource(config);
        try (Connection connection = database.getConnection()) {
            connection.createStatement().execute(
                    "create table item(id int primary key) as select x from system_range(0, 999)");
        }
        daemon(this::acceptCalls);
        ((ThreadPoolExecutor) Executors.newFixedThreadPool(30, Orders::newDaemon)).prestartAllCoreThreads();
        for (int i = 0; i < 10; i++)
            daemon(() -> {
                while (true) pause(200);
            });
        Executors.newScheduledThreadPool(2, Orders::newDaemon)
                .scheduleAtFixedRate(taken::get, 0, 50, TimeUnit.MILLISECONDS);
    }

    String take() throws Exception {
        int number = taken.incrementAndGet();
        if (FAULT.equals("call"))
            fetchStock();
        if (FAULT.equals("sleep"))
            backOff();
        if (FAULT.equals("fsync"))
            writeJournal();
        if (FAULT.equals("collections") && number % 16 == 0)
            releaseMemory();
        if (FAULT.equals("cpu"))
            sign();
        audit();
        try (Connection connection = database.getConnection();
                PreparedStatement query = connection.prepareStatement("select id from item where id = ?")) {
            query.setInt(1, number % 1000);
            try (ResultSet item = query.executeQuery()) {
                item.next();
                fetchPrice();
                return item.getString(1);
            }
        }
    }

    void fetchPrice() throws IOException {
        call(FAULT.equals("backend") ? 40 : 20);
    }

    void fetchStock() throws IOException {
        call(20);
    }

    void backOff() throws InterruptedException {
        Thread.sleep(20);
    }

    void releaseMemory() {
        System.gc();
    }

    void writeJournal() throws IOException {
        for (int i = 0; i < 20; i++) {
            journal.write(ByteBuffer.allocate(4096), 4096L * i);
            journal.force(true);
        }
    }

    void sign() {
        long hash = checksum;
        for (int i = 0; i < 4_000_000; i++) hash = (hash ^ hash >>> 7) * 31 + i;
        checksum = hash;
    }

    // Each order writes for as long on both sides, but with the fault one at a time.
    void audit() {
        synchronized (FAULT.equals("lock") ? this : new Object()) {
            if (!Boolean.getBoolean("virtual"))
                pause(7);
        }
    }

    void call(int milliseconds) throws IOException {
        Socket socket = connections.poll();
        if (socket == null)
            socket = new Socket(backend.getInetAddress(), backend.getLocalPort());
        socket.getOutputStream().write(milliseconds);
        socket.getInputStream().read();
        connections.add(socket);
    }

    void acceptCalls() {
        try {
            while (true) {
                Socket socket = backend.accept();
                daemon(() -> answer(socket));
            }
        } catch (IOException e) {
            throw new IllegalStateException(e);
        }
    }

    static void answer(Socket socket) {
        try (socket) {
            for (int milliseconds; (milliseconds = socket.getInputStream().read()) >= 0;) {
                Thread.sleep(milliseconds);
                socket.getOutputStream().write(0);
            }
        } catch (IOException | InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void pause(int milliseconds) {
        try {
            Thread.sleep(milliseconds);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static Thread newDaemon(Runnable work) {
        Thread thread = new Thread(work);
        thread.setDaemon(true);
        return thread;
    }

    static void daemon(Runnable work) {
        newDaemon(work).start();
    }

    static ExecutorService executor() throws ReflectiveOperationException {
        if (!Boolean.getBoolean("virtual"))
            return Executors.newFixedThreadPool(WORKERS);
        return (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    }

    public static void main(String[] arguments) throws Exception {
        Orders orders = new Orders();
        ExecutorService executor = executor();
        List<Future<?>> workers = new ArrayList<>();
        for (int i = 0; i < WORKERS; i++) {
            workers.add(executor.submit(() -> {
                for (int order = 0; order < 40; order++) orders.take();
                return null;
            }));
        }
        for (Future<?> worker : workers) worker.get();
        executor.shutdown();
        orders.database.close();
    }
}
