package pyboof.internal.host;

import deepboof.Tensor;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.invoke.MethodHandles;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.function.BiFunction;
import pyboof.ArrowTensor;
import pyboof.ElementType;
import pyboof.Python;
import pyboof.PythonException;
import pyboof.internal.handoff.Handle;

/** The Python interpreter in this process, if there is one. pyboof/_bridge/host.py is the other end. */
public final class Host {
    private static final Object NEEDS_COPY = new Object();
    private static volatile Handle server;
    private static BiFunction<Handle, String, Python> objects;
    private static BiFunction<String, String, PythonException> exceptions;

    /** What Python does for tensors, where it is present. */
    public static final class Services {
        private Services() {
        }

        /** Zeroed memory in one address range, which Java 17 cannot allocate past 2 GiB. */
        public ArrowTensor allocate(ElementType type, int[] shape) {
            return (ArrowTensor) serveTensor("allocate", type.ordinal(), shape);
        }

        /** The tensor's own array, pinned for as long as the result's memory is in use. */
        public ArrowTensor pin(Tensor<?> tensor) {
            return (ArrowTensor) serveTensor("pin", new Handle.Unconverted(tensor));
        }

        private static Object serveTensor(String service, Object... arguments) {
            try {
                return serve(service, arguments);
            } catch (PythonException error) {
                if ("MemoryError".equals(error.pythonType())) {
                    throw (OutOfMemoryError) new OutOfMemoryError(error.getMessage()).initCause(error);
                }
                throw error;
            }
        }
    }

    private Host() {
    }

    /** Called by Python as it loads, which keeps these two constructors out of the API. */
    public static void grant(BiFunction<Handle, String, Python> object,
            BiFunction<String, String, PythonException> exception) {
        objects = object;
        exceptions = exception;
    }

    public static void install(Handle python) throws IllegalAccessException {
        MethodHandles.lookup().ensureInitialized(Python.class);
        server = python;
    }

    /** Null in a JVM without Python. */
    public static Services services() {
        return server == null ? null : new Services();
    }

    /** Calls one of the functions that host.py lists as services. */
    public static Object serve(String service, Object... arguments) {
        Object[] all = new Object[arguments.length + 1];
        all[0] = service;
        System.arraycopy(arguments, 0, all, 1, arguments.length);
        return server.call(all, all, null);
    }

    public static Python object(Handle handle, String description) {
        return objects.apply(handle, description);
    }

    public static PythonException exception(String traceback, String type, Throwable cause) {
        PythonException error = exceptions.apply(traceback, type);
        return cause == null ? error : (PythonException) error.initCause(cause);
    }

    /** What the action throws, which shows Java nothing of Python's exception but for the suppressed one. */
    public static RuntimeException thrownBy(Runnable action, PythonException traceback) {
        try {
            action.run();
            return traceback;
        } catch (RuntimeException error) {
            error.addSuppressed(traceback);
            return error;
        }
    }

    /** Calls a Python object on this thread, with copies of any tensors that cannot be shared. */
    public static Object call(Handle callee, Object[] arguments, Object[] originals, boolean warnsOfCopies) {
        Object result = callee.call(arguments, originals, NEEDS_COPY);
        if (result != NEEDS_COPY) {
            return result;
        }
        Object[] kept = Arrays.stream(arguments)
                .map(argument -> Handle.needsCopy(argument) ? new Handle.Unconverted(argument) : argument).toArray();
        return ((Handle) serve("with_copies", callee, warnsOfCopies)).call(kept, originals, null);
    }

    /** The version of this jar, which that of the Python package must equal. */
    public static String version() {
        try (InputStream text = Python.class.getResourceAsStream("version.txt")) {
            // Only the first release has no such file.
            return text == null ? "0.1.0" : new String(text.readAllBytes(), StandardCharsets.UTF_8).strip();
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
