import com.github.benmanes.caffeine.cache.Caffeine;
import com.google.common.cache.CacheBuilder;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.MapMaker;
import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Fills collections of Guava, Caffeine, Scala and, if it is there, Kotlin, and dumps them. For each it prints a line
 * with its name and its entries, as the library lists them. It is run from source, so that it fits any release of them.
 */
public final class Libraries {
    private static final Map<String, Object> KEPT = new LinkedHashMap<>();
    private static final List<String> KEYS = new ArrayList<>();
    private static final Map<String, String> PAIRS = new HashMap<>();

    private Libraries() {}

    private static void keep(String name, Object collection, Collection<?> entries) {
        KEPT.put(name, collection);
        StringBuilder line = new StringBuilder(name);
        entries.forEach(entry -> line.append(' ').append(entry));
        System.out.println(line);
    }

    private static void fill(String name, Object cache, Map<Object, Object> view) {
        view.putAll(PAIRS);
        view.remove(KEYS.get(3));
        keep(name, cache, view.entrySet());
    }

    private static void guavaAndCaffeine() {
        for (var builder : List.of(CacheBuilder.newBuilder(), CacheBuilder.newBuilder().weakKeys().softValues())) {
            var cache = builder.build();
            fill("guava-cache" + KEPT.size(), cache, cache.asMap());
        }
        for (var builder : List.of(Caffeine.newBuilder(), Caffeine.newBuilder().maximumSize(1 << 20),
                     Caffeine.newBuilder().weakKeys().weakValues())) {
            var cache = builder.executor(Runnable::run).build();
            fill("caffeine" + KEPT.size(), cache, cache.asMap());
        }
        var weak = new MapMaker().weakValues().makeMap();
        fill("map-maker", weak, weak);
        keep("guava-list", ImmutableList.copyOf(KEYS), KEYS);
        keep("guava-set", ImmutableSet.copyOf(KEYS), KEYS);
        keep("guava-map", ImmutableMap.copyOf(PAIRS), PAIRS.entrySet());
    }

    /** By reflection, as Java sees little of Scala's types. */
    private static Object call(Object target, String name, Object... arguments) throws ReflectiveOperationException {
        for (var method : target.getClass().getMethods()) {
            boolean fits = method.getName().equals(name) && method.getParameterCount() == arguments.length;
            for (int i = 0; fits && i < arguments.length; i++) {
                fits = method.getParameterTypes()[i].isInstance(arguments[i]);
            }
            if (fits) {
                return method.invoke(target, arguments);
            }
        }
        throw new NoSuchMethodException(name);
    }

    private static void scala(String type, int size) throws ReflectiveOperationException {
        Object builder =
                call(Class.forName("scala.collection." + type + "$").getField("MODULE$").get(null), "newBuilder");
        for (String key : KEYS.subList(0, size)) {
            call(builder, "$plus$eq", type.endsWith("Map") ? new scala.Tuple2<>(key, PAIRS.get(key)) : key);
        }
        var collection = (scala.collection.Iterable<?>) call(builder, "result");
        List<String> entries = new ArrayList<>();
        for (var all = collection.iterator(); all.hasNext();) {
            entries.add(all.next().toString().replaceAll("[()]", "").replace(',', '='));
        }
        keep("scala." + type + size, collection, entries);
    }

    @SuppressWarnings("unchecked")
    private static void kotlin() throws ReflectiveOperationException {
        for (String type :
                List.of("ArrayDeque", "builders.ListBuilder", "builders.SetBuilder", "builders.MapBuilder")) {
            Object made = Class.forName("kotlin.collections." + type).getConstructor().newInstance();
            if (made instanceof Map) {
                fill("kotlin." + type, made, (Map<Object, Object>) made);
            } else {
                Collection<Object> collection = (Collection<Object>) made;
                collection.addAll(KEYS);
                collection.remove(KEYS.get(0));
                keep("kotlin." + type, made, collection);
            }
        }
    }

    public static void main(String[] args) throws Exception {
        // The first two have the same hash code.
        KEYS.addAll(List.of("Aa", "BB"));
        for (int i = 0; i < 1200; i++) {
            KEYS.add("k" + i);
        }
        KEYS.forEach(key -> PAIRS.put(key, "v" + key));
        guavaAndCaffeine();
        for (String type :
                List.of("immutable.List", "immutable.Vector", "immutable.Map", "immutable.Set", "mutable.ArrayBuffer",
                        "mutable.ListBuffer", "mutable.HashMap", "mutable.HashSet", "mutable.LinkedHashMap")) {
            for (int size : new int[] {0, 3, 70, KEYS.size()}) {
                scala(type, size);
            }
        }
        if (ClassLoader.getSystemResource("kotlin/collections/ArrayDeque.class") != null) {
            kotlin();
        }
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap("d.hprof", true);
    }
}
