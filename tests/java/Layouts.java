import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ForkJoinPool;

/** Has jcmd write this JVM's class histogram and dump its heap, to the files histogram and dump. */
public final class Layouts {
    static class OneByte {
        byte first;
    }

    static class FillsTheGap extends OneByte {
        byte second;
        long wide;
    }

    static final class FillsItAgain extends FillsTheGap {
        short third;
        Object reference;
    }

    static final class Worker extends Thread {
        int jobs;
    }

    private static final List<Object> KEPT = new ArrayList<>();

    private Layouts() {}

    private static void jcmd(String output, String... command) throws IOException, InterruptedException {
        List<String> words = new ArrayList<>(List.of(System.getProperty("java.home") + "/bin/jcmd"));
        words.add(Long.toString(ProcessHandle.current().pid()));
        words.addAll(List.of(command));
        new ProcessBuilder(words).redirectOutput(new File(output)).start().waitFor();
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        for (int i = 0; i < 100; i++) {
            KEPT.addAll(List.of(
                    new OneByte(), new FillsTheGap(), new FillsItAgain(), new byte[i], new long[i], new Object[i]));
        }
        KEPT.addAll(List.of(new Worker(), new ForkJoinPool(1)));
        // Running a command loads classes the first time, which must not happen between the two that count.
        jcmd("histogram", "GC.class_histogram");
        jcmd("histogram", "GC.class_histogram");
        jcmd("log", "GC.heap_dump", new File("dump").getAbsolutePath());
    }
}
