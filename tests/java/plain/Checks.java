import deepboof.tensors.Tensor_F32;
import java.util.concurrent.locks.LockSupport;
import pyboof.internal.pins.RegionCounts;

/** What the programs here share. They run with assertions on. */
final class Checks {
    private Checks() {
    }

    /** Something that may throw anything. */
    interface Action {
        void run() throws Exception;
    }

    static void refused(Class<? extends Exception> type, String naming, Action action) {
        try {
            action.run();
        } catch (Exception error) {
            if (type.isInstance(error) && error.getMessage().contains(naming)) {
                return;
            }
            throw new AssertionError("expected a " + type.getSimpleName() + " that names " + naming, error);
        }
        throw new AssertionError("nothing was thrown that names " + naming);
    }

    /** A tensor on part of an array. */
    static Tensor_F32 on(float[] array, int start, int... shape) {
        Tensor_F32 whole = new Tensor_F32();
        whole.d = array;
        return whole.subtensor(start, shape);
    }

    /** How many regions Java's pins of small arrays hold. */
    static long regionsHeld() {
        return RegionCounts.SHARED.getLong(0);
    }

    static void awaitNoPins() {
        for (int round = 0; regionsHeld() > 0; round++) {
            assert round < 200 : "pins of dropped views still hold " + regionsHeld() + " regions";
            System.gc();
            LockSupport.parkNanos(10_000_000);
        }
    }

    /** Makes a failure on any thread fail the program. */
    static void failOnAnyThread() {
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
    }
}
