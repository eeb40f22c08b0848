package pyboof;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.function.Executable;

/** What several test classes use. */
public final class Samples {
    private Samples() {
    }

    /** Element i is i, wrapped to what every type holds. */
    public static ArrowTensor counting(ElementType type, int... shape) {
        ArrowTensor tensor = ArrowTensor.allocate(type, shape);
        ArrowTensor flat = tensor.reshape((int) tensor.size());
        for (int i = 0; i < flat.size(); i++) {
            flat.setLong(type == ElementType.BOOL ? i % 3 % 2 : i % 127, i);
        }
        return tensor;
    }

    public static void collect() {
        for (int i = 0; i < 2; i++) {
            System.gc();
            LockSupport.parkNanos(5_000_000);
        }
    }

    public static void assertRefused(Class<? extends Throwable> type, String naming, Executable action) {
        String message = assertThrows(type, action).getMessage();
        assertTrue(message.contains(naming), message);
    }
}
