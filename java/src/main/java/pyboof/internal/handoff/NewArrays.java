package pyboof.internal.handoff;

import java.lang.reflect.Array;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import pyboof.ElementType;
import pyboof.internal.memory.Layout;
import pyboof.internal.pins.Machine;
import pyboof.internal.pins.RegionCounts;
import pyboof.internal.stock.StockType;

/**
 * Makes the arrays of Python's new "jvm" tensors.
 *
 * <p>Small arrays that are made one by one, amid garbage, each land in another region of the heap, and
 * a pin holds the whole region. So once many regions are held, arrays are made ahead, side by side.
 * They stay arrays of their own: in slices of one, some of DeepBoof's layers overwrite the neighbour.
 */
public final class NewArrays {
    private static final Machine MACHINE = Machine.current();
    private static final long CROWDED_REGIONS = Math.min(32, MACHINE.regionCap() / 2);
    private static final long BATCH_BYTES = Math.min(4 * MACHINE.regionBytes(), MACHINE.heapBytes() / 64);
    private static final int MOST_SIZES = 1024;
    private static final int ARRAY_HEADER_BYTES = 16;
    /** With less than this free, the JVM does little but collect, and its own threads start to fail. */
    private static final long RESERVE =
            Math.max(4 * MACHINE.regionBytes(), Math.min(MACHINE.heapBytes() / 32, 64 << 20));

    private record Size(Class<?> primitive, int length, long bytes) {
    }

    /** The arrays of one size that were made ahead, and how many have been asked for. */
    private static final class Spares {
        private final ArrayDeque<Object> arrays = new ArrayDeque<>();
        private long demand;
    }

    private static final Map<Size, Spares> SPARES = new HashMap<>();
    private static final AtomicLong UNCHECKED_BYTES = new AtomicLong();
    private static final Map<ElementType, Class<?>> PRIMITIVES = new EnumMap<>(ElementType.class);
    private static volatile boolean wasRefused;

    static {
        for (StockType type : StockType.values()) {
            PRIMITIVES.put(type.element, type.primitive);
        }
        // As in BoofCV's images.
        PRIMITIVES.putAll(
                Map.of(ElementType.INT8, byte.class, ElementType.INT16, short.class, ElementType.UINT16, short.class));
    }

    private NewArrays() {
    }

    /** Sends Python zeros of the waiting parcel's type and shape, or nothing if the heap needs collecting first. */
    public static void give() {
        try {
            Parcel request = Incoming.take();
            ElementType type = request.type();
            Layout layout = Layout.rowMajor(request.shape(), 0);
            int length = Math.toIntExact(layout.size());
            Size size = new Size(PRIMITIVES.get(type), length, (long) length * type.byteSize() + ARRAY_HEADER_BYTES);
            if (hasRoom(size.bytes())) {
                boolean isSmall = size.bytes() <= BATCH_BYTES / 32;
                Object array = isSmall ? small(size) : Array.newInstance(size.primitive(), length);
                Parcel.elements(Parcel.NEW_ARRAY, array, type, false, layout, 0, length).send();
            }
        } catch (OutOfMemoryError full) {
            dropSpares();
        }
    }

    private static boolean hasRoom(long bytes) {
        // Asking the JVM takes longer than making a small array.
        if (UNCHECKED_BYTES.addAndGet(bytes) < RESERVE / 8) {
            return true;
        }
        // Asking for twice the reserve after a refusal keeps a nearly full heap from being collected for each array.
        wasRefused = freeAfter(bytes) < (wasRefused ? 2 * RESERVE : RESERVE);
        if (wasRefused) {
            dropSpares();
        } else {
            UNCHECKED_BYTES.set(0);
        }
        return !wasRefused;
    }

    private static long freeAfter(long bytes) {
        Runtime runtime = Runtime.getRuntime();
        long heap = MACHINE.heapBytes();
        // The end of a region that is too short for one more array counts as free, but is of no use.
        long usable = bytes > MACHINE.regionBytes() / 2 ? heap
                : heap - heap / MACHINE.regionBytes() * (MACHINE.regionBytes() % bytes);
        return usable - (runtime.totalMemory() - runtime.freeMemory()) - bytes;
    }

    private static synchronized void dropSpares() {
        SPARES.clear();
    }

    private static synchronized Object small(Size size) {
        if (RegionCounts.heldByPython() < CROWDED_REGIONS) {
            SPARES.clear();
            return Array.newInstance(size.primitive(), size.length());
        }
        if (SPARES.size() > MOST_SIZES) {
            SPARES.clear();
        }
        Spares spares = SPARES.computeIfAbsent(size, key -> new Spares());
        spares.demand++;
        if (spares.arrays.isEmpty()) {
            refill();
        }
        return spares.arrays.remove();
    }

    /** Tops up every size at once, in proportion to its demand, so that refills are few. */
    private static void refill() {
        double demandedBytes = 0;
        for (Map.Entry<Size, Spares> entry : SPARES.entrySet()) {
            demandedBytes += (double) entry.getKey().bytes() * entry.getValue().demand;
        }
        double share = Math.min(4, BATCH_BYTES / demandedBytes);
        SPARES.forEach((size, spares) -> {
            int missing = (int) Math.ceil(spares.demand * share) - spares.arrays.size();
            if (missing > 0) {
                Object[] made = (Object[]) Array.newInstance(size.primitive(), missing, size.length());
                Collections.addAll(spares.arrays, made);
            }
        });
    }
}
