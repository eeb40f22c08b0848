package pyboof.internal.pins;

import java.util.List;
import java.util.Map;
import pyboof.internal.VmOptions;

/**
 * A JVM, and whether it can keep an array pinned. Java and Python both ask here.
 *
 * <p>The JNI specification allows only short pins, and a trial proves nothing: the JVMs that fail do
 * so at some later collection, by hanging or by moving the array. So this is a list of the release
 * lines in which pins were measured to hold. {@code make soak} is the test for adding another.
 *
 * @param version the Java release
 * @param collector the garbage collector's name, with its mode if that is not the default
 * @param checksJni whether it runs with -Xcheck:jni
 * @param heapBytes the most that the heap may grow to
 * @param regionBytes the size of the pieces of heap that the collector moves or leaves as a whole
 */
public record Machine(Runtime.Version version, String collector, boolean checksJni, long heapBytes, long regionBytes) {
    /** The soaks set this to "true" to pin, or "large" to share large arrays, on JVMs that are not listed yet. */
    private static final String QUALIFYING = "pyboof.internal.qualifying";
    private static final List<String> COLLECTORS = List.of("G1", "Shenandoah", "Serial", "Parallel", "Z", "Epsilon");
    // The first qualified update of each release line. G1 before 25.0.3 can move a pinned array, and a
    // later line may lack that fix in its first builds.
    private static final Map<String, Integer> FIRST_UPDATE = Map.of(
            "G1 25", 3,
            "Shenandoah 17", 15,
            "Shenandoah 21", 10,
            "Shenandoah 25", 3);
    private static final int HEAP_SHARE_OF_PINNED_REGIONS = 4;
    private static final Machine CURRENT = inspect();

    public static Machine current() {
        return CURRENT;
    }

    /** Whether a pin may be held on any array, for as long as need be. */
    public boolean canPin() {
        Integer first = FIRST_UPDATE.get(collector + " " + version.feature());
        return !checksJni && (first != null && version.update() >= first || Boolean.getBoolean(QUALIFYING));
    }

    /** The size from which an array can be shared: 0 if this JVM can pin, and Long.MAX_VALUE if none can be. */
    public long leastSharedBytes() {
        if (canPin()) {
            return 0;
        }
        // G1 gives an array of half a region or more regions of its own. On Java 17 it never moves those, so they
        // need no pin. Java 21 does move them, in its last collection before an OutOfMemoryError.
        boolean leavesLargeArrays = "G1".equals(collector) && version.feature() == 17 && version.update() >= 15
                || "large".equals(System.getProperty(QUALIFYING));
        return leavesLargeArrays && !checksJni ? regionBytes / 2 : Long.MAX_VALUE;
    }

    /** Why this JVM cannot pin and what to do about it, or null if it can. */
    public String refusal() {
        if (checksJni) {
            return "-Xcheck:jni makes the JVM hand out copies of its arrays. Remove that option.";
        }
        if (canPin()) {
            return null;
        }
        String large = leastSharedBytes() == Long.MAX_VALUE ? ""
                : ", so only arrays of " + (leastSharedBytes() >> 10) + " KiB or more are shared";
        return "Java " + release() + " with the " + collector + " collector is not known to keep a pinned array in "
                + "place without hanging" + large + ". Run Java 25.0.3 or a later 25 with -XX:+UseG1GC, as pyboof's "
                + "bundled Java does by default, or -XX:+UseShenandoahGC on Java 17 from 17.0.15, or on 21 from "
                + "21.0.10.";
    }

    /** A shared array that is smaller than this holds a region that has other objects in it too. */
    public long smallBytes() {
        return canPin() ? regionBytes : 0;
    }

    /** The version as three numbers. */
    public String release() {
        return version.feature() + "." + version.interim() + "." + version.update();
    }

    /** A pinned array smaller than a region holds all of that region, so only this many may be held. */
    public long regionCap() {
        return heapBytes / HEAP_SHARE_OF_PINNED_REGIONS / regionBytes;
    }

    private static Machine inspect() {
        long heap = Runtime.getRuntime().maxMemory();
        String collector = COLLECTORS.stream()
                .filter(name -> VmOptions.isOn("Use" + name + "GC")).findFirst().orElse("unknown");
        if ("Shenandoah".equals(collector) && !"satb".equals(VmOptions.get("ShenandoahGCMode"))) {
            collector = "Shenandoah (" + VmOptions.get("ShenandoahGCMode") + ")";
        }
        // Shenandoah does not report its region size, but aims at 2048 regions of 256 KiB to 32 MiB.
        long region = "G1".equals(collector) ? Long.parseLong(VmOptions.get("G1HeapRegionSize"))
                : Math.min(Math.max(Long.highestOneBit(heap / 2048), 256 << 10), 32 << 20);
        return new Machine(Runtime.version(), collector, VmOptions.isOn("CheckJNICalls"), heap, region);
    }
}
