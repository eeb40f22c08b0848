package calls;

import java.util.Arrays;
import java.util.List;
import java.util.function.Function;

/** Times one bridge's calls into Python, and prints the seconds for each as a JSON list. */
final class Timer {
    private static final long WARM_UP_NANOS = 700_000_000;
    private static final long ROUND_NANOS = 40_000_000;
    private static final int ROUNDS = 9;

    private Timer() {
    }

    /** {@code withArray} prepares a call after which element 0 of the given array is 1. */
    static void report(String[] sizes, Runnable withNothing, Function<float[], Runnable> withArray) {
        double[] seconds = new double[sizes.length + 1];
        seconds[0] = seconds(withNothing);
        for (int i = 0; i < sizes.length; i++) {
            float[] array = new float[Integer.parseInt(sizes[i]) / Float.BYTES];
            seconds[i + 1] = seconds(withArray.apply(array));
            if (array[0] != 1) {
                throw new IllegalStateException("Python's write did not reach Java's array.");
            }
        }
        System.out.println(Arrays.toString(seconds));
    }

    /** The least time for each call, over several turns, so that drift affects all alike. */
    static List<Double> inTurns(Runnable... calls) {
        Double[] least = new Double[calls.length];
        Arrays.fill(least, Double.MAX_VALUE);
        for (int i = 0; i < 3 * calls.length; i++) {
            least[i % calls.length] = Math.min(least[i % calls.length], seconds(calls[i % calls.length]));
        }
        return List.of(least);
    }

    static double seconds(Runnable call) {
        int warm = 0;
        for (long end = System.nanoTime() + WARM_UP_NANOS; System.nanoTime() < end; warm++) {
            call.run();
        }
        long calls = Math.max(1, warm * ROUND_NANOS / WARM_UP_NANOS);
        double[] rounds = new double[ROUNDS];
        for (int round = 0; round < ROUNDS; round++) {
            long start = System.nanoTime();
            for (long i = 0; i < calls; i++) {
                call.run();
            }
            rounds[round] = (System.nanoTime() - start) / 1e9 / calls;
        }
        Arrays.sort(rounds);
        return rounds[ROUNDS / 2];
    }
}
