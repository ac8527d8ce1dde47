import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.apache.catalina.Lifecycle;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.core.StandardContext;
import org.apache.catalina.startup.Tomcat;
import org.apache.tomcat.SimpleInstanceManager;

/** Takes one order for each request, on loopback and for five minutes at most. Usage: OrderServer PORT FOLDER */
@SuppressWarnings("serial")
public class OrderServer extends HttpServlet {
    static final Logger LOG = Logger.getLogger("org.apache");
    static Orders orders;

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws ServletException {
        try {
            response.getWriter().write(orders.take());
        } catch (Exception e) {
            throw new ServletException(e);
        }
    }

    public static void main(String[] arguments) throws Exception {
        LOG.setLevel(Level.SEVERE);
        orders = new Orders();
        Connector connector = new Connector();
        connector.setPort(Integer.parseInt(arguments[0]));
        connector.setProperty("address", "127.0.0.1");
        connector.setProperty("maxKeepAliveRequests", "-1");
        if (Orders.FAULT.equals("threads"))
            connector.setProperty("maxThreads", "3");
        if (Boolean.getBoolean("virtual"))
            connector.getProtocolHandler().setExecutor(Orders.executor());
        StandardContext context = new StandardContext();
        context.setPath("");
        context.setInstanceManager(new SimpleInstanceManager());
        context.addLifecycleListener(event -> {
            if (event.getType().equals(Lifecycle.CONFIGURE_START_EVENT))
                context.setConfigured(true);
        });
        Tomcat.addServlet(context, "orders", new OrderServer()).addMapping("/");
        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir(arguments[1]);
        tomcat.setConnector(connector);
        tomcat.getHost().addChild(context);
        tomcat.start();
        Thread.sleep(300_000);
        System.exit(0);
    }
}
