package pyboof.internal.pins;

import java.lang.ref.Cleaner;
import java.lang.ref.PhantomReference;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import pyboof.internal.stock.Stock;

/**
 * Buffers on pinned arrays, whose pins end when the buffers are collected.
 *
 * <p>Such an array can be freed only by the collection after that one. A JVM that runs short of memory
 * does not wait so long, and would throw OutOfMemoryError. So this collects early, as pins pile up.
 */
final class Windows {
    private static final Cleaner CLEANER = Cleaner.create();
    private static final int COLLECTIONS_AT_CAP = 3;
    private static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

    private final Jni jni;
    private final Regions regions;
    private final Map<Pin, PhantomReference<ByteBuffer>> open = new ConcurrentHashMap<>();

    Windows(Jni jni, Regions regions) {
        this.jni = jni;
        this.regions = regions;
    }

    /** Threads take turns, so that they can't pass the cap together while one of them collects. */
    synchronized ByteBuffer open(Stock stock, long start, int length) {
        Pin pin = new Pin(jni, regions, stock);
        try {
            makeRoom(pin);
            ByteBuffer window = pin.buffer(start, length);
            open.put(pin, new PhantomReference<>(window, null));
            CLEANER.register(window, () -> end(pin));
            return window;
        } catch (RuntimeException | OutOfMemoryError error) {
            end(pin);
            throw error;
        }
    }

    private void makeRoom(Pin pin) {
        if (pin.breaksCap() || pin.addsRegions() && regions.growthBefore(pin.span()) >= allowedGrowth()) {
            collect(pin);
        }
        for (int collections = 1; pin.breaksCap(); collections++) {
            if (collections == COLLECTIONS_AT_CAP) {
                throw new IllegalStateException("views of small stock tensors hold a quarter of the "
                        + (Machine.current().heapBytes() >> 20) + " MiB Java heap in place, as each holds a whole "
                        + "region. Drop some views and close their vectors, wrap subtensors of one large tensor, or "
                        + "raise -Xmx. Under -XX:+DisableExplicitGC, views that were dropped may still count.");
            }
            // A view may be held by other garbage, such as a tensor made from its vector. Another thread frees that.
            LockSupport.parkNanos(PAUSE_NANOS);
            collect(pin);
        }
    }

    /** An eighth of the heap, or less as the heap fills. */
    private static long allowedGrowth() {
        Runtime runtime = Runtime.getRuntime();
        long heap = runtime.maxMemory();
        long free = heap - runtime.totalMemory() + runtime.freeMemory();
        return Math.min(Math.max(free / 4, heap / 64), heap / 8);
    }

    /** Ends the pins of unreachable windows at once, without waiting for the cleaner's thread. */
    private void collect(Pin newest) {
        System.gc();
        open.forEach((pin, window) -> {
            if (window.refersTo(null)) {
                end(pin);
            }
        });
        regions.restartGrowthBefore(newest.span());
    }

    private void end(Pin pin) {
        pin.close();
        open.remove(pin);
    }
}
