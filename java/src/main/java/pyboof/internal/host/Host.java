package pyboof.internal.host;

import deepboof.Tensor;
import pyboof.ArrowTensor;
import pyboof.ElementType;

/** The Python interpreter that hosts this JVM, if there is one. Implemented in pyboof/_host.py. */
public final class Host {
    private static volatile Services services;

    /** One Python function. */
    public interface Callee {
        Object call(Object[] arguments);
    }

    /** What Python does for Java. Each method reports failure as a PythonException. */
    public interface Services {
        Callee function(String name);

        /** Zeroed memory in one address range, which Java 17 cannot allocate past 2 GiB. */
        ArrowTensor allocate(ElementType type, int[] shape);

        /** The tensor's own array, pinned for as long as the result's memory is in use. */
        ArrowTensor pin(Tensor<?> tensor);
    }

    private Host() {
    }

    public static void install(Services python) {
        services = python;
    }

    /** Null in a JVM without Python. */
    public static Services services() {
        return services;
    }
}
