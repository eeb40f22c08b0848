package pyboof.internal.pins;

import deepboof.Tensor;
import pyboof.ElementType;
import pyboof.internal.OptionalJars;
import pyboof.internal.host.Host;
import pyboof.internal.memory.Layout;
import pyboof.internal.memory.Memory;
import pyboof.internal.memory.View;
import pyboof.internal.stock.Stock;

/** Shows a stock tensor's own array as native memory: through JNA, or else through Python if that is here. */
public final class Pins {
    private static final String JNA = "net.java.dev.jna:jna";
    private static final Pins CURRENT = load();

    private final Regions regions = new Regions();
    /** Null if Java cannot pin by itself, and then there is an obstacle. */
    private final Jni jni;
    private final String obstacle;
    private final Windows windows;

    private Pins(Jni jni, String obstacle) {
        this.jni = jni;
        this.obstacle = obstacle;
        this.windows = jni == null ? null : new Windows(jni, regions);
    }

    private static Pins load() {
        String refusal = Machine.current().refusal();
        if (refusal != null) {
            return new Pins(null, refusal);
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
        } catch (ReflectiveOperationException | LinkageError error) {
            return new Pins(null, JNA + " did not load: " + (error.getCause() == null ? error : error.getCause()));
        }
    }

    /** Why {@link #share} cannot work here and what to do about it, or null if it can. */
    public static String refusal() {
        if (CURRENT.jni != null || Host.services() != null && Machine.current().refusal() == null) {
            return null;
        }
        return "a stock tensor's array cannot be shared here. " + CURRENT.obstacle
                + " To copy instead, use ArrowTensor.allocate and copyFrom.";
    }

    /** A view of the tensor's array, which stays pinned until the view's memory is collected. */
    public static View share(Tensor<?> tensor) {
        Stock stock = Stock.of(tensor);
        String refusal = refusal();
        if (refusal != null) {
            throw new IllegalStateException(refusal);
        }
        View view = CURRENT.jni != null ? CURRENT.view(stock) : View.of(Host.services().pin(tensor));
        view.memory().setJavaArray(stock.array());
        return view;
    }

    private View view(Stock stock) {
        ElementType type = stock.type().element;
        Layout layout = Layout.rowMajor(stock.shape(), 0);
        long bytes = layout.size() * type.byteSize();
        Memory memory = Memory.over(bytes, true, (start, length) -> windows.open(stock, start, length));
        return new View(memory, type, layout, false);
    }

    /** A pin for the caller to close, or null if Java cannot pin by itself or the cap is reached. */
    public static Pin tryPin(Stock stock) {
        if (CURRENT.jni == null) {
            return null;
        }
        Pin pin = new Pin(CURRENT.jni, CURRENT.regions, stock);
        if (pin.breaksCap()) {
            pin.close();
            return null;
        }
        return pin;
    }
}
