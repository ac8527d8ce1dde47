import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Set;
import java.util.TreeSet;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;

/**
 * Usage: Linker JAR [FILE]. Has the JVM verify each class of a jar that is on the class path, and prints those that
 * fail. It lists their methods in the file.
 */
public final class Linker {
    private Linker() {}

    public static void main(String[] args) throws Exception {
        Set<String> methods = new TreeSet<>();
        int linked = 0;
        try (JarFile jar = new JarFile(args[0])) {
            for (JarEntry entry : Collections.list(jar.entries())) {
                String file = entry.getName();
                if (!file.endsWith(".class") || file.contains("-")) {
                    continue;
                }
                String name = file.substring(0, file.length() - ".class".length()).replace('/', '.');
                try {
                    // Asking for its methods links a class without running it.
                    for (Method method :
                            Class.forName(name, false, Linker.class.getClassLoader()).getDeclaredMethods()) {
                        methods.add(name + "." + method.getName());
                    }
                    methods.add(name + ".<init>");
                    linked++;
                } catch (LinkageError e) {
                    System.out.println(name + " " + e.getClass().getName());
                }
            }
        }
        System.out.println(linked + " linked");
        if (args.length > 1) {
            Files.write(Path.of(args[1]), methods);
        }
    }
}
