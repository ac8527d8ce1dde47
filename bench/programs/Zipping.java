import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;

/** Compresses and expands many small messages, as a server does. zlib takes its state from malloc for each. */
public final class Zipping {
    private Zipping() {}

    public static void main(String[] arguments) throws IOException {
        for (int i = 0; i < 100_000; i++) {
            ByteArrayOutputStream packed = new ByteArrayOutputStream();
            try (GZIPOutputStream out = new GZIPOutputStream(packed)) {
                out.write(("{\"order\": " + i + ", \"state\": \"paid\"}").repeat(20).getBytes());
            }
            try (GZIPInputStream in = new GZIPInputStream(new ByteArrayInputStream(packed.toByteArray()))) {
                in.readAllBytes();
            }
        }
    }
}
