package pyboof.internal.pins;

import java.util.IdentityHashMap;
import java.util.Map;
import pyboof.internal.pacing.Gauge;

/**
 * Counts the arrays that Java's views keep pinned, each once and whole, however many views show however little of it.
 *
 * <p>Such an array can be freed only by the collection after the one that finds its views dropped. A JVM that runs
 * short of memory does not wait so long, and would throw OutOfMemoryError. The gauge collects before that.
 */
public final class ViewedArrays {
    /** Smaller arrays are limited by the cap on regions. */
    private static final long LEAST_BYTES = 64 << 10;
    private static final Map<Object, int[]> VIEWS = new IdentityHashMap<>();

    private ViewedArrays() {
    }

    /** May wait for a collection. */
    public static void add(Object array, long bytes) {
        if (bytes >= LEAST_BYTES && change(array, 1) == 1) {
            Gauge.PINNED.add(bytes);
        }
    }

    public static void remove(Object array, long bytes) {
        if (bytes >= LEAST_BYTES && change(array, -1) == 0) {
            Gauge.PINNED.subtract(bytes);
        }
    }

    private static synchronized int change(Object array, int step) {
        int[] views = VIEWS.computeIfAbsent(array, first -> new int[1]);
        views[0] += step;
        if (views[0] == 0) {
            VIEWS.remove(array);
        }
        return views[0];
    }
}
