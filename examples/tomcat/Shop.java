import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.apache.catalina.Context;
import org.apache.catalina.Lifecycle;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.core.StandardContext;
import org.apache.catalina.startup.Tomcat;
import org.apache.tomcat.SimpleInstanceManager;

/**
 * A shop on Tomcat and H2 that serves a customer's orders. Usage: {@code Shop PORT WORK_DIRECTORY}. With {@code
 * -Descape=true} it escapes the names in its answers, in a slow way.
 */
public final class Shop {
    private static final String DATABASE = "jdbc:h2:mem:shop;DB_CLOSE_DELAY=-1";
    private static final int CUSTOMERS = 500;
    private static final int PRODUCTS = 200;
    private static final int ORDERS = 10_000;
    private static final int LONGEST_LIFE_MINUTES = 15;
    private static final boolean ESCAPE = Boolean.getBoolean("escape");

    // Held here because the logging framework forgets the level of a logger that nobody refers to.
    private static final Logger TOMCAT_LOG = Logger.getLogger("org.apache");

    private Shop() {}

    public static void main(String[] args) throws Exception {
        TOMCAT_LOG.setLevel(Level.SEVERE);
        fillDatabase();

        Connector connector = new Connector();
        connector.setPort(Integer.parseInt(args[0]));
        connector.setProperty("address", "127.0.0.1");
        connector.setProperty("maxKeepAliveRequests", "-1");
        connector.setProperty("maxThreads", "16");
        connector.setThrowOnFailure(true);

        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir(Files.createTempDirectory(Path.of(args[1]), "tomcat").toString());
        tomcat.setConnector(connector);
        tomcat.getHost().addChild(application());
        tomcat.start();

        TimeUnit.MINUTES.sleep(LONGEST_LIFE_MINUTES);
        System.exit(0);
    }

    /** Put together by hand, because Tomcat's shortcuts need the annotations API, which is a package of its own. */
    private static Context application() {
        StandardContext context = new StandardContext();
        context.setName("");
        context.setPath("");
        context.setInstanceManager(new SimpleInstanceManager());
        context.addLifecycleListener(event -> {
            if (event.getType().equals(Lifecycle.CONFIGURE_START_EVENT)) {
                context.setConfigured(true);
            }
        });
        Tomcat.addServlet(context, "orders", new Orders()).addMapping("/orders");
        return context;
    }

    private static void fillDatabase() throws SQLException {
        try (Connection connection = DriverManager.getConnection(DATABASE);
                Statement sql = connection.createStatement()) {
            sql.execute("CREATE TABLE products(id INT PRIMARY KEY, name VARCHAR(40), price DECIMAL(8, 2))");
            sql.execute("CREATE TABLE orders(id INT PRIMARY KEY, customer INT, product INT, quantity INT)");
            sql.execute("CREATE INDEX ON orders(customer)");
            sql.execute(String.format(
                    "INSERT INTO products SELECT x - 1, 'Product ' || x, x * 0.35 FROM SYSTEM_RANGE(1, %d)", PRODUCTS));
            sql.execute(String.format(
                    "INSERT INTO orders SELECT x, MOD(x, %d), MOD(x / 7, %d), 1 + MOD(x, 9) FROM SYSTEM_RANGE(1, %d)",
                    CUSTOMERS, PRODUCTS, ORDERS));
        }
    }

    /** Answers with what a random customer has spent on each product, as JSON. */
    private static final class Orders extends HttpServlet {
        private static final long serialVersionUID = 1;
        private static final String QUERY = "SELECT p.name, SUM(o.quantity * p.price) AS spent"
                + " FROM orders o JOIN products p ON p.id = o.product"
                + " WHERE o.customer = ? GROUP BY p.name ORDER BY spent DESC";
        private static final ThreadLocal<PreparedStatement> STATEMENT = ThreadLocal.withInitial(Orders::prepare);

        private static PreparedStatement prepare() {
            try {
                return DriverManager.getConnection(DATABASE).prepareStatement(QUERY);
            } catch (SQLException e) {
                throw new IllegalStateException(e);
            }
        }

        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
            try {
                String body = spending(ThreadLocalRandom.current().nextInt(CUSTOMERS));
                response.setContentType("application/json");
                response.getWriter().write(body);
            } catch (SQLException e) {
                throw new IOException(e);
            }
        }

        private static String spending(int customer) throws SQLException {
            PreparedStatement query = STATEMENT.get();
            query.setInt(1, customer);
            StringBuilder json = new StringBuilder("{\"customer\":").append(customer);
            try (ResultSet rows = query.executeQuery()) {
                while (rows.next()) {
                    String name = ESCAPE ? escape(rows.getString(1)) : rows.getString(1);
                    json.append(",\"").append(name).append("\":").append(rows.getBigDecimal(2));
                }
            }
            return json.append('}').toString();
        }

        private static String escape(String name) {
            StringBuilder escaped = new StringBuilder();
            for (char letter : name.toCharArray()) {
                boolean plain = String.valueOf(letter).matches("[A-Za-z0-9]|[ .,-]");
                escaped.append(plain ? String.valueOf(letter) : String.format("\\u%04x", (int) letter));
            }
            return escaped.toString();
        }
    }
}
