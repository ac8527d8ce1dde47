import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;

/** Loads a class from each folder or jar that it is given, and closes the loader again. */
public class Plugins {
    static class Plugin {}

    public static void main(String[] paths) throws Exception {
        for (String path : paths) {
            try (URLClassLoader loader = new URLClassLoader(new URL[] {new File(path).toURI().toURL()}, null)) {
                loader.loadClass("Plugins$Plugin");
            }
        }
    }
}
