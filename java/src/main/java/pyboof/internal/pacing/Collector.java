package pyboof.internal.pacing;

import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryUsage;
import java.lang.ref.WeakReference;
import java.util.function.BooleanSupplier;
import javax.management.JMException;
import javax.management.ObjectName;
import pyboof.internal.VmOptions;

/**
 * How to get a collection from this JVM. Java has only System.gc for that, which on G1 stops the world for as long as
 * it takes to compact the whole heap, and which the host may have turned off. Only a pacer's thread collects.
 */
final class Collector {
    private static final long CHEAP_FILL_BYTES = 256 << 20;
    private static final int FILLER_BYTES = 64 << 10;
    private static final String SOFT_LIMIT = "SoftMaxHeapSize";

    private static volatile byte[] filler;

    private static volatile Jvm known;

    /**
     * What there is to know about this JVM.
     *
     * @param eden where new objects are made, under G1, Serial and Parallel; otherwise null
     * @param young what collects eden, or null
     */
    private record Jvm(boolean isG1, boolean isShenandoah, boolean ignoresRequests, boolean requestsAreConcurrent,
            MemoryPoolMXBean eden, GarbageCollectorMXBean young) {
    }

    private Collector() {
    }

    /**
     * Looked up at the first collection, since that takes tens of milliseconds. The heap may be full by then, and Java
     * never runs a class's initializer again once it has failed, so this is not one.
     */
    private static Jvm jvm() {
        if (known == null) {
            boolean hasBeans = VmOptions.get("UseG1GC") != null;
            boolean ignores = VmOptions.isOn("DisableExplicitGC");
            known = new Jvm(VmOptions.isOn("UseG1GC"), VmOptions.isOn("UseShenandoahGC"), ignores,
                    !ignores && VmOptions.isOn("ExplicitGCInvokesConcurrent"),
                    !hasBeans ? null : ManagementFactory.getMemoryPoolMXBeans().stream()
                            .filter(pool -> pool.getName().contains("Eden")).findFirst().orElse(null),
                    !hasBeans ? null : ManagementFactory.getGarbageCollectorMXBeans().stream()
                            .filter(bean -> bean.getName().matches("G1 Young Generation|Copy|PS Scavenge"))
                            .findFirst().orElse(null));
        }
        return known;
    }

    static long usedHeap() {
        return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    }

    static boolean isG1() {
        return jvm().isG1;
    }

    /** The gap is how long the last two rounds were apart. */
    static void collect(Effort effort, long gapMillis) {
        boolean hasTimer = jvm().isG1 && !jvm().requestsAreConcurrent && G1Timer.isUsable();
        // Marking the heap while the program runs can be less work than filling a large eden. Stopping it never is.
        long mostFilled = hasTimer || jvm().requestsAreConcurrent ? Math.max(CHEAP_FILL_BYTES, usedHeap())
                : Long.MAX_VALUE;
        if (effort == Effort.YOUNG && fillEden(mostFilled)) {
            rest();
        } else if (effort != Effort.FULL && hasTimer) {
            G1Timer.collect(jvm().young, effort == Effort.WHOLE, gapMillis);
        } else if (!jvm().ignoresRequests) {
            System.gc();
        } else if (jvm().isShenandoah) {
            crowdShenandoah();
        } else {
            runAsJcmdDoes();
        }
    }

    /** Leaves the JVM as the host had it. */
    static void rest() {
        if (jvm().isG1) {
            G1Timer.stop();
        }
    }

    /** A young collection comes when eden is full. False if it has more room than this, or if none came. */
    private static boolean fillEden(long mostBytes) {
        if (jvm().eden == null || jvm().young == null) {
            return false;
        }
        long before = collections();
        MemoryUsage eden = jvm().eden.getUsage();
        long room = eden.getCommitted() - eden.getUsed();
        return room <= mostBytes && makeGarbage(room + CHEAP_FILL_BYTES / 4, () -> collections() != before);
    }

    private static long collections() {
        return jvm().young.getCollectionCount();
    }

    private static boolean makeGarbage(long mostBytes, BooleanSupplier hasCollected) {
        for (long made = 0; made < mostBytes && !hasCollected.getAsBoolean(); made += FILLER_BYTES) {
            filler = new byte[FILLER_BYTES];
        }
        filler = null;
        return hasCollected.getAsBoolean();
    }

    /** Shenandoah can be made to ignore every request, but not a heap that is nearing its soft limit. */
    private static void crowdShenandoah() {
        WeakReference<Object> witness = new WeakReference<>(new Object());
        try {
            VmOptions.change(SOFT_LIMIT, VmOptions.get("MinHeapSize"));
            makeGarbage(Runtime.getRuntime().maxMemory(), () -> witness.refersTo(null));
        } finally {
            VmOptions.restore(SOFT_LIMIT);
        }
    }

    private static void runAsJcmdDoes() {
        try {
            ManagementFactory.getPlatformMBeanServer()
                    .invoke(new ObjectName("com.sun.management:type=DiagnosticCommand"), "gcRun", null, null);
        } catch (JMException error) {
            throw new IllegalStateException("this JVM has no way to collect. Remove -XX:+DisableExplicitGC.", error);
        }
    }
}
