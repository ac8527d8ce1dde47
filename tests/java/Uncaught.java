import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.concurrent.ThreadFactory;

/** Lets threads die of exceptions, with or without a handler, prints nothing and exits with 0. */
public class Uncaught {
    static class Traceless extends RuntimeException {
        private static final long serialVersionUID = 1;

        Traceless() {
            super(null, null, false, false);
        }
    }

    public static void main(String[] arguments) throws Exception {
        System.setErr(new PrintStream(OutputStream.nullOutputStream()));
        if (arguments[0].equals("handled")) {
            Thread.setDefaultUncaughtExceptionHandler((thread, error) -> error.printStackTrace());
        }
        die(Thread::new, new IllegalStateException(new IOException("a cause")));
        new ArithmeticException("only printed").printStackTrace();
        die(virtualIfPossible(), new Traceless());
    }

    static void die(ThreadFactory factory, RuntimeException error) throws InterruptedException {
        Thread thread = factory.newThread(() -> { throw error; });
        thread.start();
        thread.join();
    }

    static ThreadFactory virtualIfPossible() throws ReflectiveOperationException {
        if (Runtime.version().feature() < 21)
            return Thread::new;
        Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
        return (ThreadFactory) Class.forName("java.lang.Thread$Builder").getMethod("factory").invoke(builder);
    }
}
