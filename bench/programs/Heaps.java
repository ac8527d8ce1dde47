import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;

/** Dumps a heap of a hard shape. Usage: {@code Heaps list|map|random MEGABYTES FILE}, with the size of the dump. */
public final class Heaps {
    static final class Node {
        Node next;
        Node other;
        int value;
    }

    private static Object heap;

    private Heaps() {}

    private static Node list(int nodes) {
        Node head = null;
        for (int i = 0; i < nodes; i++) {
            Node node = new Node();
            node.next = head;
            node.value = i % 1000;
            head = node;
        }
        return head;
    }

    private static Map<String, Node> map(int entries) {
        Map<String, Node> map = new HashMap<>();
        for (int i = 0; i < entries; i++) {
            map.put("key-" + i, list(1));
        }
        return map;
    }

    /** Every reference leads to a random node, so no cache helps. About a fifth of the nodes are garbage. */
    private static Node randomGraph(int count) {
        Node[] nodes = new Node[count];
        for (int i = 0; i < count; i++) {
            nodes[i] = new Node();
        }
        Random random = new Random(1);
        for (Node node : nodes) {
            node.next = nodes[random.nextInt(count)];
            node.other = nodes[random.nextInt(count)];
            node.value = random.nextInt(1000);
        }
        return nodes[0];
    }

    public static void main(String[] args) throws IOException {
        int megabytes = Integer.parseInt(args[1]);
        switch (args[0]) {
            case "list":
                heap = list(megabytes * 22_000);
                break;
            case "map":
                heap = map(megabytes * 5_200);
                break;
            default:
                heap = randomGraph(megabytes * 27_000);
        }
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap(args[2], true);
    }
}
