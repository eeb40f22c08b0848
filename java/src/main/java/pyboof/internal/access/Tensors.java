package pyboof.internal.access;

import java.lang.invoke.MethodHandle;
import pyboof.ArrowTensor;
import pyboof.internal.memory.View;

/** Turns an ArrowTensor into the view inside it, and back. */
public final class Tensors {
    private static final MethodHandle NEW = Private.constructor(ArrowTensor.class, View.class);
    private static final MethodHandle VIEW = Private.getter(ArrowTensor.class, "view", View.class);

    private Tensors() {
    }

    public static ArrowTensor on(View view) {
        try {
            return (ArrowTensor) NEW.invokeExact(view);
        } catch (Throwable thrown) {
            throw Private.unchecked(thrown);
        }
    }

    public static View viewOf(ArrowTensor tensor) {
        try {
            return (View) VIEW.invokeExact(tensor);
        } catch (Throwable thrown) {
            throw Private.unchecked(thrown);
        }
    }
}
