package pyboof.internal.pins;

import java.util.HashMap;
import java.util.Map;

/** Counts the heap regions that Java's pins hold, each once however many pins share it. */
final class Regions {
    private static final Machine MACHINE = Machine.current();

    private final Map<Span, Integer> pins = new HashMap<>();
    private long held;
    private long heldBySmallArrays;
    private long lowest;

    /** What one array holds: a region that it shares with others if it is small, else regions of its own. */
    record Span(long first, long count, boolean isSmall) {
        static Span of(long address, long bytes) {
            long size = MACHINE.regionBytes();
            return new Span(address / size, bytes / size + 1, bytes < size);
        }
    }

    /** Counts a pin, and says whether it is the only one on its regions. */
    synchronized boolean add(Span span) {
        boolean isFirst = pins.merge(span, 1, Integer::sum) == 1;
        if (isFirst) {
            change(span, span.count());
        }
        return isFirst;
    }

    synchronized void remove(Span span) {
        if (pins.compute(span, (same, count) -> count == 1 ? null : count - 1) == null) {
            change(span, -span.count());
            lowest = Math.min(lowest, held);
        }
    }

    private void change(Span span, long regions) {
        held += regions;
        if (span.isSmall()) {
            heldBySmallArrays += regions;
            RegionCounts.setHeldByJava(heldBySmallArrays);
        }
    }

    synchronized boolean isOverCap() {
        return heldBySmallArrays + RegionCounts.heldByPython() > MACHINE.regionCap();
    }

    /**
     * The bytes that have been pinned, besides the newest span, since the lowest point. They may all be
     * garbage. Measuring from there means that memory in real use costs one collection, not one for each pin.
     */
    synchronized long growthBefore(Span newest) {
        return (held - newest.count() - lowest) * MACHINE.regionBytes();
    }

    /** Notes that a collection has just shown all but the newest span to be in use. */
    synchronized void restartGrowthBefore(Span newest) {
        lowest = held - newest.count();
    }
}
