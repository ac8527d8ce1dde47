import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Random;

/**
 * A fixed amount of work on an in-memory H2 database. Usage: {@code Bookshop DAYS}. Each day takes orders and adds up
 * one shelf's sales. The system properties that {@link Receipts} reads each plant one kind of regression.
 */
public final class Bookshop {
    private static final int ORDERS_A_DAY = 50;
    private static final int SHELVES = 500;

    private final Random random = new Random(1);
    private final Receipts receipts = new Receipts();
    private final PreparedStatement storeOrder;
    private final PreparedStatement shelfSales;

    private Bookshop(Connection database) throws SQLException {
        try (Statement schema = database.createStatement()) {
            schema.execute("create table orders(id int primary key, shelf int, title varchar, price decimal(12, 2))");
            schema.execute("create index on orders(shelf)");
        }
        storeOrder = database.prepareStatement("merge into orders values (?, ?, ?, ?)");
        shelfSales = database.prepareStatement(
                "select left(title, 6), sum(price) from orders where shelf = ? group by left(title, 6)");
    }

    private void takeOrder() throws SQLException {
        int id = random.nextInt(5000);
        storeOrder.setInt(1, id);
        storeOrder.setInt(2, random.nextInt(SHELVES));
        storeOrder.setString(3, Titles.tidy("Book " + random.nextInt(10_000)));
        storeOrder.setBigDecimal(4, BigDecimal.valueOf(random.nextInt(10_000), 2));
        storeOrder.execute();
        receipts.issue(id);
    }

    private BigDecimal addUpShelf() throws SQLException {
        BigDecimal total = BigDecimal.ZERO;
        shelfSales.setInt(1, random.nextInt(SHELVES));
        try (ResultSet rows = shelfSales.executeQuery()) {
            while (rows.next()) {
                total = total.add(rows.getBigDecimal(2));
            }
        }
        return total;
    }

    public static void main(String[] args) throws SQLException {
        try (Connection database = DriverManager.getConnection("jdbc:h2:mem:")) {
            Bookshop shop = new Bookshop(database);
            BigDecimal sales = BigDecimal.ZERO;
            for (int day = Integer.parseInt(args[0]); day > 0; day--) {
                for (int order = 0; order < ORDERS_A_DAY; order++) {
                    shop.takeOrder();
                }
                sales = sales.add(shop.addUpShelf());
            }
            System.out.println("Sales: " + sales);
        }
    }
}
