package pyboof.internal.host;

import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import pyboof.PythonException;
import pyboof.internal.Threads;
import pyboof.internal.access.Failures;
import pyboof.internal.handoff.Native;

/** The time limit of one call in this process. When it has passed, an exception is raised inside the Python code. */
final class Alarm implements Runnable {
    /** It waits for the GIL, so workers have a timer of their own. */
    private static final ScheduledThreadPoolExecutor TIMER = Threads.timer("pyboof alarms");
    private static final AtomicLong TOKENS = new AtomicLong();
    private static final long LOOK_NANOS = 20_000_000;
    /** Python may catch the exception and go on. It gets this long to tidy up before the next. */
    private static final long REPEAT_NANOS = 1_000_000_000;

    private final long token = TOKENS.incrementAndGet();
    private long nextStrike = System.nanoTime();

    private Alarm() {
    }

    /** Runs a call, which is given the token by which the native module is to know it. */
    static Object limit(long nanos, LongFunction<Object> call, Consumer<Object> whenLate) {
        long start = System.nanoTime();
        Alarm alarm = new Alarm();
        Threads.ensureThreadOf(TIMER);
        Future<?> timer = TIMER.scheduleWithFixedDelay(
                Threads.despiteFullHeap(alarm), nanos, LOOK_NANOS, TimeUnit.NANOSECONDS);
        PythonException reaction = null;
        try {
            Object result = call.apply(alarm.token);
            if (System.nanoTime() - start < nanos) {
                return result;
            }
            whenLate.accept(result);
        } catch (PythonException error) {
            if (System.nanoTime() - start < nanos) {
                throw error;
            }
            reaction = error;
        } finally {
            timer.cancel(false);
        }
        throw Failures.timeout(nanos, reaction == null ? "It ran to its end." : reaction.getMessage());
    }

    @Override
    public void run() {
        if (System.nanoTime() - nextStrike >= 0 && Native.strike(token)) {
            nextStrike = System.nanoTime() + REPEAT_NANOS;
        }
    }
}
