package pyboof.internal.pacing;

/** Watches the size of the whole process, for memory that no other gauge counts. */
public final class Resident {
    /** The most of the heap that has been seen in use, and that Java has not given back to the system. */
    private static long touchedHeap;
    private static long lastBytes;
    private static long level;

    private Resident() {
    }

    /** loans.c calls this, with the GIL. Java's own heap is left out, since its collector looks after that. */
    static void report(long bytes) {
        touchedHeap = Math.min(Math.max(touchedHeap, Collector.usedHeap()), Runtime.getRuntime().totalMemory());
        // A new array counts as in use before its pages are resident. So the level falls only when the process shrinks.
        level = Math.max(bytes - touchedHeap, level + Math.min(0, bytes - lastBytes));
        lastBytes = bytes;
        Gauge.RESIDENT.report(level);
    }
}
