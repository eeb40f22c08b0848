package pyboof.internal.pacing;

import java.util.function.LongUnaryOperator;
import pyboof.internal.VmOptions;

/**
 * Counts one kind of memory that only a collection gives back, and decides when one is due. This is all of pyboof's
 * policy on that.
 *
 * <p>The collector sees only small objects where such memory is, and might not run for a long time. So once the level
 * has grown by an allowance, this asks for a young collection in the background. If it has grown by two, those have
 * not helped, and it asks for a whole one. A thread that adds as much again before either has ended waits for it.
 * Growth is measured from the lowest level, so memory in real use costs one collection, not one for each addition.
 */
public final class Gauge {
    /** Native memory that Arrow Java's vectors and onnxruntime have lent to tensors. */
    public static final Gauge VECTORS = new Gauge(Gauge::nativeAllowance, Waits.IF_BEHIND);
    /** Direct buffers. At its limit for those, the JDK would make a full collection. */
    public static final Gauge DIRECT =
            new Gauge(inUse -> Math.min(nativeAllowance(inUse), directLimit() / 8), Waits.IF_BEHIND);
    /** Java arrays that views keep pinned. */
    public static final Gauge PINNED = new Gauge(inUse -> heapAllowance(), Waits.IF_BEHIND_OR_FAR);
    /** Python's arrays that nothing but Java holds. */
    public static final Gauge LENT = new Gauge(Gauge::nativeAllowance, Waits.IF_BEHIND);
    /** All that Python's allocators hold, for objects whose size nobody can tell. */
    public static final Gauge ALLOCATED = new Gauge(Gauge::nativeAllowance, Waits.IF_BEHIND);
    /** Files that are mapped to share with workers. */
    public static final Gauge SHARED = new Gauge(Gauge::nativeAllowance, Waits.IF_BEHIND);
    /** All that the allocators of workers hold, where they keep objects for Java. */
    public static final Gauge WORKERS = new Gauge(Gauge::nativeAllowance, Waits.IF_BEHIND);
    /** The whole process, for all that the others miss. */
    static final Gauge RESIDENT = new Gauge(Gauge::nativeAllowance, Waits.NEVER);

    private static final long LEAST_NATIVE_BYTES = 128 << 20;
    /** Less growth than this is never worth working out an allowance for. */
    private static final long NEGLIGIBLE_BYTES = 1 << 20;

    /** When the thread that adds to a gauge waits for the collection. */
    private enum Waits {
        NEVER,
        IF_BEHIND,
        /** Also at two allowances, which one step may have passed. The heap may have no room for another. */
        IF_BEHIND_OR_FAR
    }

    private static volatile long directLimit;

    private final LongUnaryOperator allowance;
    private final Waits waits;
    private final Object catchingUp = new Object();
    private long level;
    /** The lowest level since any collection began, and the number of that collection. */
    private long lowest;
    private long round = -1;
    /** The lowest level since this gauge asked for a whole collection. That much is taken to be in use. */
    private long inUse = Long.MAX_VALUE;

    private Gauge(LongUnaryOperator allowance, Waits waits) {
        this.allowance = allowance;
        this.waits = waits;
    }

    /** A collection takes time in proportion to the heap in use, so the larger that is, the rarer they are. */
    private static long nativeAllowance(long inUse) {
        return Math.max(LEAST_NATIVE_BYTES, Math.max(Collector.usedHeap() / 8, inUse / 2));
    }

    private static long directLimit() {
        if (directLimit == 0) {
            String given = VmOptions.get("MaxDirectMemorySize");
            directLimit = given == null || "0".equals(given) ? Runtime.getRuntime().maxMemory() : Long.parseLong(given);
        }
        return directLimit;
    }

    /** A pinned array is freed by the collection after the one that ends its pin, so the heap needs room to wait. */
    private static long heapAllowance() {
        long heap = Runtime.getRuntime().maxMemory();
        return Math.min(Math.max((heap - Collector.usedHeap()) / 8, heap / 128), heap / 16);
    }

    /**
     * Counts memory that the caller is still using, and which a collection now would therefore not free. This may wait
     * for one, so the caller must not hold Python's GIL.
     */
    public void add(long bytes) {
        try {
            pace();
        } finally {
            subtract(-bytes);
        }
    }

    public synchronized void subtract(long bytes) {
        moveTo(level - bytes);
    }

    /** Sets the level, for memory that is measured now and then. This may wait, as {@link #add} may. */
    public void report(long bytes) {
        moveTo(bytes);
        pace();
    }

    private synchronized void moveTo(long bytes) {
        level = bytes;
        lowest = round != Pacer.rounds() ? bytes : Math.min(lowest, bytes);
        inUse = Math.min(inUse, bytes);
        round = Pacer.rounds();
    }

    /** Which collection is due, or null. */
    private synchronized Effort due() {
        moveTo(level);
        if (level - inUse < NEGLIGIBLE_BYTES) {
            return null;
        }
        long allowed = allowance.applyAsLong(inUse);
        if (level - inUse >= 2 * allowed) {
            return Effort.WHOLE;
        }
        return level - lowest >= allowed ? Effort.YOUNG : null;
    }

    private void pace() {
        Effort effort = due();
        if (effort == Effort.WHOLE && waits == Waits.IF_BEHIND_OR_FAR) {
            catchUp();
        } else if (effort != null && !start(effort) && waits != Waits.NEVER) {
            Pacer.of(effort).awaitRound();
        }
    }

    /** False if such a collection is under way already. */
    private synchronized boolean start(Effort effort) {
        boolean hasStarted = Pacer.of(effort).tryStart(effort);
        if (effort == Effort.WHOLE && level - lowest >= allowance.applyAsLong(inUse)) {
            Pacer.of(Effort.YOUNG).tryStart(Effort.YOUNG); // It frees the newest garbage much sooner.
        }
        inUse = hasStarted && effort == Effort.WHOLE ? level : inUse;
        moveTo(level);
        return hasStarted;
    }

    /** Threads take turns, so that none adds to the level while another is finding out how much of it is in use. */
    private void catchUp() {
        if (Releases.isReleasing()) {
            return;
        }
        synchronized (catchingUp) {
            Pacer.of(Effort.YOUNG).awaitRound();
            if (!Pacer.collectUntil(() -> due() != Effort.WHOLE)) {
                synchronized (this) {
                    inUse = level;
                }
            }
        }
    }
}
