package pyboof.arrow;

import java.lang.ref.WeakReference;

/**
 * Keeps dropped batches from piling up. Only a collection frees their native memory, and a loop that
 * makes little heap garbage starts none until the JDK forces one at its limit of gigabytes.
 */
final class CollectorPacing {
    private static final long LEAST_BYTES = 128 << 20;
    /** A collection takes time in proportion to the heap in use, so the larger that is, the rarer they are. */
    private static final int HEAPS_BETWEEN_COLLECTIONS = 4;

    /** Any collection clears this, so a program that collects often by itself gets no more from here. */
    private static WeakReference<Object> sinceCollection = new WeakReference<>(null);
    private static long bytes;

    private CollectorPacing() {
    }

    /** Counts a new batch, and asks for a collection if one is due. */
    static synchronized void allocated(long size) {
        if (sinceCollection.refersTo(null)) {
            sinceCollection = new WeakReference<>(new Object());
            bytes = 0;
        }
        bytes += size;
        Runtime runtime = Runtime.getRuntime();
        if (bytes > LEAST_BYTES && bytes > HEAPS_BETWEEN_COLLECTIONS * (runtime.totalMemory() - runtime.freeMemory())) {
            bytes = 0;
            System.gc();
        }
    }
}
