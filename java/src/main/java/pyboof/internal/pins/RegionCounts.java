package pyboof.internal.pins;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import pyboof.internal.pacing.Pacer;

/**
 * How many heap regions small pinned arrays hold. Java's pins and Python's each count their own, and
 * their sum is what {@link Machine#regionCap} limits.
 */
public final class RegionCounts {
    /** Java's count and then Python's, as longs. The native module reads the first and writes the second. */
    public static final ByteBuffer SHARED = ByteBuffer.allocateDirect(2 * Long.BYTES).order(ByteOrder.nativeOrder());

    private RegionCounts() {
    }

    public static void setHeldByJava(long regions) {
        SHARED.putLong(0, regions);
    }

    /** Collects until the cap is kept again. False if that many regions are really in use. */
    public static boolean collectToCap() {
        return Pacer.collectUntil(() -> !isOverCap());
    }

    static boolean isOverCap() {
        return SHARED.getLong(0) + heldByPython() > Machine.current().regionCap();
    }

    public static long heldByPython() {
        return SHARED.getLong(Long.BYTES);
    }
}
