import java.util.Arrays;
import java.util.Objects;
import pyboof.PythonException;

/** Assertions for the programs here, which run without JUnit. */
abstract class Expect {
    static void same(Object expected, Object actual) {
        if (!Objects.deepEquals(expected, actual)) {
            throw new AssertionError(Arrays.deepToString(new Object[] {expected, actual}));
        }
    }

    static void refused(Class<? extends Throwable> type, Runnable action, String... naming) {
        try {
            action.run();
        } catch (RuntimeException | OutOfMemoryError error) {
            if (type.isInstance(error) && Arrays.stream(naming).allMatch(error.getMessage()::contains)) {
                return;
            }
            throw error;
        }
        throw new AssertionError("nothing was thrown that names " + Arrays.toString(naming));
    }

    static void failsWith(String type, Runnable action, String... naming) {
        refused(PythonException.class, () -> {
            try {
                action.run();
            } catch (PythonException error) {
                throw type.equals(error.pythonType()) ? error : new IllegalStateException(error);
            }
        }, naming);
    }
}
