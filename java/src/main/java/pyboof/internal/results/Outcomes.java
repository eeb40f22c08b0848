package pyboof.internal.results;

import java.lang.invoke.MethodHandle;
import pyboof.Python;
import pyboof.PythonException;
import pyboof.internal.access.Private;
import pyboof.internal.handoff.Handle;
import pyboof.internal.host.Local;
import pyboof.internal.host.Target;

/** Makes what a call gives or throws. Python calls this too. */
public final class Outcomes {
    private static final MethodHandle OBJECT = Private.constructor(Python.class, Target.class, String.class);

    private Outcomes() {
    }

    public static Python object(Handle handle, String description) {
        return of(new Local(handle), description);
    }

    public static Python of(Target target, String description) {
        try {
            return (Python) OBJECT.invokeExact(target, description);
        } catch (Throwable thrown) {
            throw Private.unchecked(thrown);
        }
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
