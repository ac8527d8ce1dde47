import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import org.jsoup.Jsoup;

/**
 * Parses a page with jsoup again and again, and prints the CPU time of the process for each page after the warm-up, in
 * nanoseconds. Usage: {@code Parsing PAGE WARM_UP_SECONDS SECONDS}.
 */
public final class Parsing {
    private static long links;

    private Parsing() {}

    private static long parseFor(String page, String seconds) {
        Instant end = Instant.now().plusSeconds(Long.parseLong(seconds));
        long pages = 0;
        for (; Instant.now().isBefore(end); pages++) {
            links += Jsoup.parse(page).select("a[href]").size();
        }
        return pages;
    }

    public static void main(String[] args) throws Exception {
        OperatingSystemMXBean system = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
        String page = Files.readString(Path.of(args[0]));
        parseFor(page, args[1]);
        long before = system.getProcessCpuTime();
        long pages = parseFor(page, args[2]);
        System.out.println((system.getProcessCpuTime() - before) / pages);
    }
}
