package pyboof.internal.pins;

import java.util.HashMap;
import java.util.Map;

/** Counts the heap regions that Java's pins of small arrays hold, each once however many pins share it. */
final class Regions {
    private final Map<Long, Integer> pins = new HashMap<>();

    /** Counts a pin, and says whether it is the only one on its region. */
    synchronized boolean add(long region) {
        boolean isFirst = pins.merge(region, 1, Integer::sum) == 1;
        RegionCounts.setHeldByJava(pins.size());
        return isFirst;
    }

    synchronized void remove(long region) {
        pins.compute(region, (same, count) -> count == 1 ? null : count - 1);
        RegionCounts.setHeldByJava(pins.size());
    }
}
