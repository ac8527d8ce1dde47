import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;

/**
 * Spends its time in a method whose name is HTML. No Java source can declare one, so the name is patched into the
 * class file; run with the diagnostic flag -XX:-BytecodeVerificationRemote, or the JVM refuses it.
 */
public final class MarkupName extends ClassLoader {
    // Both are as long, so nothing else in the class file moves.
    private static final String PLACEHOLDER = "placeholderThatIsAsLongAsTheRealName";
    private static final String MARKUP = "</script><img src=x onerror=alert()>";

    public static final class Victim {
        public static void run() {
            placeholderThatIsAsLongAsTheRealName();
        }

        private static void placeholderThatIsAsLongAsTheRealName() {
            TwoCallers.spin(600);
        }
    }

    public static void main(String[] args) throws IOException, ReflectiveOperationException {
        try (InputStream in = MarkupName.class.getResourceAsStream("MarkupName$Victim.class")) {
            String original = new String(in.readAllBytes(), StandardCharsets.ISO_8859_1);
            byte[] patched = original.replace(PLACEHOLDER, MARKUP).getBytes(StandardCharsets.ISO_8859_1);
            new MarkupName().defineClass(null, patched, 0, patched.length).getMethod("run").invoke(null);
        }
    }
}
