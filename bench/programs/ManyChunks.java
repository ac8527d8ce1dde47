import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.spi.ToolProvider;
import jdk.jfr.Configuration;
import jdk.jfr.Recording;

/** Has the JDK record javac in many short chunks. Arguments: the file, the chunks, then javac's. */
public class ManyChunks {
    public static void main(String[] arguments) throws Exception {
        ToolProvider javac = ToolProvider.findFirst("javac").orElseThrow();
        String[] options = Arrays.copyOfRange(arguments, 2, arguments.length);
        Thread compiler = new Thread(() -> {
            while (true) javac.run(System.out, System.err, options);
        });
        compiler.setDaemon(true);
        try (Recording recording = new Recording(Configuration.getConfiguration("profile"))) {
            recording.enable("jdk.ExecutionSample").withPeriod(Duration.ofMillis(1));
            recording.start();
            compiler.start();
            // A chunk ends whenever another recording starts or stops.
            for (int chunks = 1; chunks < Integer.parseInt(arguments[1]); chunks += 2) {
                Thread.sleep(100);
                try (Recording other = new Recording()) {
                    other.start();
                    Thread.sleep(100);
                }
            }
            recording.stop();
            recording.dump(Path.of(arguments[0]));
        }
    }
}
