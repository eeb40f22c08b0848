package pyboof.internal.host;

import deepboof.Tensor;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import pyboof.ArrowTensor;
import pyboof.PythonException;
import pyboof.internal.access.Tensors;
import pyboof.internal.handoff.Handle;
import pyboof.internal.handoff.Request;
import pyboof.internal.memory.View;
import pyboof.internal.pins.Pins;

/** The Python interpreter in this process, if there is one. pyboof/_bridge/host.py is the other end. */
public final class Host {
    private static final Runnable NOTHING = () -> { };
    private static volatile Handle server;
    private static volatile boolean hasWarnedOfCopies;

    private Host() {
    }

    /** Called by Python, once it can serve calls. */
    public static void install(Handle python) {
        server = python;
        View.allocateLargeWith((type, shape) -> serveView("allocate", type.ordinal(), shape));
        Pins.shareThrough((Tensor<?> tensor) -> serveView("pin", new Handle.Unconverted(tensor)));
    }

    static boolean isInstalled() {
        return server != null;
    }

    /** Calls one of the functions that host.py lists as services. */
    public static Object serve(String service, Object... arguments) {
        Object[] all = new Object[arguments.length + 1];
        all[0] = service;
        System.arraycopy(arguments, 0, all, 1, arguments.length);
        return call(server, Request.of(all), null, 0, false);
    }

    private static View serveView(String service, Object... arguments) {
        try {
            return Tensors.viewOf((ArrowTensor) serve(service, arguments));
        } catch (PythonException error) {
            if ("MemoryError".equals(error.pythonType())) {
                throw (OutOfMemoryError) new OutOfMemoryError(error.getMessage()).initCause(error);
            }
            throw error;
        }
    }

    /** Calls a Python object for this thread, with copies of any tensors that cannot be shared. */
    public static Object call(Handle callee, Request request, Handle form, long token, boolean warnsOfCopies) {
        if (Companion.isNeeded()) {
            return Companion.run(() -> call(callee, request, form, token, warnsOfCopies));
        }
        return callee.call(request, form, token, warnsOfCopies ? Host::warnOfCopies : NOTHING);
    }

    private static void warnOfCopies() {
        if (!hasWarnedOfCopies) {
            serve("warn_of_copies");
            hasWarnedOfCopies = true;
        }
    }

    /** The version of this jar, which that of the Python package must equal. */
    public static String version() {
        try (InputStream text = PythonException.class.getResourceAsStream("version.txt")) {
            // Only the first release has no such file.
            return text == null ? "0.1.0" : new String(text.readAllBytes(), StandardCharsets.UTF_8).strip();
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
