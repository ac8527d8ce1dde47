import com.sun.net.httpserver.HttpServer;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/** Serves on loopback for two minutes at most. Usage: TinyServer PORT ROUNDS. Only / and /work exist. */
public final class TinyServer {
    private static volatile long sink;

    private TinyServer() {}

    public static void main(String[] args) throws Exception {
        int rounds = Integer.parseInt(args[1]);
        System.setProperty("sun.net.httpserver.nodelay", "true");
        var address = new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(args[0]));
        HttpServer server = HttpServer.create(address, 0);
        server.createContext("/", exchange -> {
            String path = exchange.getRequestURI().getPath();
            if (path.equals("/work")) {
                sink = scramble(rounds);
            }
            exchange.sendResponseHeaders(path.equals("/") || path.equals("/work") ? 200 : 404, -1);
            exchange.close();
        });
        server.start();
        System.out.println("Serving on " + args[0]);
        Thread.sleep(120_000);
        server.stop(0);
    }

    private static long scramble(int rounds) {
        long state = sink | 1;
        for (int i = 0; i < rounds; i++) {
            state ^= state << 13;
            state ^= state >>> 7;
            state ^= state << 17;
        }
        return state;
    }
}
