package pyboof.internal.results;

import java.lang.invoke.MethodHandle;
import pyboof.Python;
import pyboof.PythonException;
import pyboof.internal.access.Private;
import pyboof.internal.handoff.Handle;

/** Called by results.py and failures.py in pyboof/_bridge. */
public final class Outcomes {
    private static final MethodHandle OBJECT = Private.constructor(Python.class, Handle.class, String.class);
    private static final MethodHandle EXCEPTION =
            Private.constructor(PythonException.class, String.class, String.class);

    private Outcomes() {
    }

    public static Python object(Handle handle, String description) throws Throwable {
        return (Python) OBJECT.invokeExact(handle, description);
    }

    public static PythonException exception(String traceback, String type, Throwable cause) throws Throwable {
        PythonException error = (PythonException) EXCEPTION.invokeExact(traceback, type);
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
}
