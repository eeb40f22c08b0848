package pyboof.internal.access;

import java.lang.invoke.MethodHandle;
import java.math.BigDecimal;
import pyboof.PythonException;

/** Makes PythonExceptions of a given Python type. */
public final class Failures {
    private static final MethodHandle NEW = Private.constructor(PythonException.class, String.class, String.class);

    private Failures() {
    }

    /** The cause may be null. */
    public static PythonException of(String message, String type, Throwable cause) {
        try {
            PythonException error = (PythonException) NEW.invokeExact(message, type);
            return cause == null ? error : (PythonException) error.initCause(cause);
        } catch (Throwable thrown) {
            throw Private.unchecked(thrown);
        }
    }

    public static PythonException timeout(long limitNanos, String outcome) {
        String seconds = BigDecimal.valueOf(limitNanos, 9).stripTrailingZeros().toPlainString();
        return of("TimeoutError: the call passed its limit of " + seconds + " s.\n" + outcome, "TimeoutError", null);
    }
}
