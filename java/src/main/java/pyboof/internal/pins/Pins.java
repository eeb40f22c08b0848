package pyboof.internal.pins;

import deepboof.Tensor;
import java.nio.ByteBuffer;
import java.util.function.Function;
import pyboof.ElementType;
import pyboof.internal.OptionalJars;
import pyboof.internal.memory.Layout;
import pyboof.internal.memory.Memory;
import pyboof.internal.memory.View;
import pyboof.internal.pacing.Releases;
import pyboof.internal.stock.Stock;

/** Shows a stock tensor's own array as native memory: through JNA, or else through Python if that is here. */
public final class Pins {
    private static final String JNA = "net.java.dev.jna:jna";
    private static final long LEAST_SHARED_BYTES = Machine.current().leastSharedBytes();
    private static volatile Function<Tensor<?>, View> python;

    /** Null if Java cannot pin by itself, and then there is an obstacle. */
    private final Jni jni;
    private final String obstacle;

    /** Loading JNA takes a while, so it waits until Java first shares an array. */
    private static final class Loaded {
        static final Pins PINS = load();
    }

    private Pins(Jni jni, String obstacle) {
        this.jni = jni;
        this.obstacle = obstacle;
    }

    private static Pins load() {
        if (LEAST_SHARED_BYTES == Long.MAX_VALUE) {
            return new Pins(null, Machine.current().refusal());
        }
        if (!OptionalJars.has("com.sun.jna.SymbolProvider")) {
            return new Pins(null, "Pinning needs the optional dependency " + JNA + ", 5.13.0 or later. Add it to "
                    + "the class path.");
        }
        try {
            // By name, because a build without JNA's jar leaves that class out.
            Class<?> binding = Class.forName("pyboof.internal.pins.JnaJni");
            return new Pins((Jni) binding.getDeclaredConstructor().newInstance(), null);
        } catch (ClassNotFoundException leftOut) {
            return new Pins(null, "This pyboof was built without " + JNA + ". Build it with that jar.");
        } catch (ReflectiveOperationException | LinkageError | OutOfMemoryError error) { // It starts a thread.
            return new Pins(null, JNA + " did not load: " + (error.getCause() == null ? error : error.getCause()));
        }
    }

    /** Has Python take the pins that Java cannot take by itself. */
    public static void shareThrough(Function<Tensor<?>, View> pinner) {
        python = pinner;
    }

    /** Why {@link #share} cannot work on this tensor and what to do about it, or null if it can. */
    public static String refusal(Stock stock) {
        boolean isTooSmall = stock.arrayBytes() < LEAST_SHARED_BYTES;
        if (!isTooSmall && (Loaded.PINS.jni != null || python != null)) {
            return null;
        }
        return "a stock tensor's array cannot be shared here. "
                + (isTooSmall ? Machine.current().refusal() : Loaded.PINS.obstacle)
                + " To copy instead, use ArrowTensor.allocate and copyFrom.";
    }

    /** A view of the tensor's array, which stays pinned until the view's memory is collected. */
    public static View share(Tensor<?> tensor) {
        Stock stock = Stock.of(tensor);
        String refusal = refusal(stock);
        if (refusal != null) {
            throw new IllegalStateException(refusal);
        }
        View view = Loaded.PINS.jni != null ? Loaded.PINS.view(stock) : python.apply(stock.header());
        view.memory().setJavaArray(stock.array());
        return view;
    }

    private View view(Stock stock) {
        ElementType type = stock.type().element;
        Layout layout = Layout.rowMajor(stock.shape(), 0);
        Object array = stock.array();
        long arrayBytes = stock.arrayBytes();
        Pin pin = pinWithinCap(stock);
        Releases.Claim claim = new Releases.Claim(() -> {
            pin.close();
            ViewedArrays.remove(array, arrayBytes);
        });
        try {
            ViewedArrays.add(array, arrayBytes);
            Memory memory = Memory.over(layout.size() * type.byteSize(), true, (start, length) -> {
                ByteBuffer window = pin.buffer(start, length);
                claim.heldBy(window);
                return window;
            });
            return new View(memory, type, layout, false);
        } catch (OutOfMemoryError error) {
            claim.end();
            throw error;
        }
    }

    /** Threads take turns, so that they can't pass the cap together while one of them collects. */
    private synchronized Pin pinWithinCap(Stock stock) {
        Pin pin = new Pin(jni, stock);
        if (pin.breaksCap() && !RegionCounts.collectToCap()) {
            pin.close();
            throw new IllegalStateException("views of small stock tensors hold a quarter of the "
                    + (Machine.current().heapBytes() >> 20) + " MiB Java heap in place, as each holds a whole "
                    + "region. Drop some views and close their vectors, wrap subtensors of one large tensor, or "
                    + "raise -Xmx.");
        }
        return pin;
    }

    /** A pin for the caller to close, or null if Java cannot share this array by itself or the cap is reached. */
    public static Pin tryPin(Stock stock) {
        if (Loaded.PINS.jni == null || stock.arrayBytes() < LEAST_SHARED_BYTES) {
            return null;
        }
        Pin pin = new Pin(Loaded.PINS.jni, stock);
        if (pin.breaksCap()) {
            pin.close();
            return null;
        }
        return pin;
    }
}
