import com.sun.management.HotSpotDiagnosticMXBean;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.URI;
import java.util.LinkedList;
import java.util.List;
import org.apache.catalina.Lifecycle;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.core.StandardContext;
import org.apache.catalina.startup.Tomcat;
import org.apache.tomcat.SimpleInstanceManager;

/** Tomcat with sessions that never expire. It visits itself, and writes early.hprof and late.hprof. */
public final class Visits {
    private static final List<Integer> JOURNAL = new LinkedList<>();

    private Visits() {}

    private record Cart(int visit, String note, byte[] pictures) {}

    private static final class Counter extends HttpServlet {
        private static final long serialVersionUID = 1;

        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response) {
            int visit = Integer.parseInt(request.getQueryString());
            request.getSession().setMaxInactiveInterval(0);
            request.getSession().setAttribute(
                    "cart", new Cart(visit, "<img src=x onerror=alert(1)>", new byte[64 << 10]));
        }
    }

    public static void main(String[] args) throws Exception {
        Connector connector = new Connector();
        connector.setPort(0);
        connector.setProperty("address", "127.0.0.1");
        StandardContext context = new StandardContext();
        context.setName("");
        context.setPath("");
        context.setInstanceManager(new SimpleInstanceManager());
        context.addLifecycleListener(event
                -> context.setConfigured(
                        context.getConfigured() || event.getType().equals(Lifecycle.CONFIGURE_START_EVENT)));
        Tomcat.addServlet(context, "counter", new Counter()).addMapping("/");
        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir("tomcat");
        tomcat.setConnector(connector);
        tomcat.getHost().addChild(context);
        tomcat.start();
        try {
            visitThenDump(connector.getLocalPort(), 0, 100, "early.hprof");
            visitThenDump(connector.getLocalPort(), 100, 400, "late.hprof");
        } finally {
            tomcat.stop();
            tomcat.destroy();
        }
    }

    private static void visitThenDump(int port, int first, int end, String file) throws IOException {
        for (int visit = first; visit < end; visit++) {
            URI.create("http://127.0.0.1:" + port + "/?" + visit).toURL().openStream().close();
            JOURNAL.add(visit);
        }
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap(file, true);
    }
}
