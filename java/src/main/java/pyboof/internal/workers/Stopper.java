package pyboof.internal.workers;

import java.nio.channels.AsynchronousCloseException;
import java.nio.channels.spi.AbstractInterruptibleChannel;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import pyboof.PythonException;
import pyboof.internal.Threads;
import pyboof.internal.access.Failures;

/**
 * Ends one call when its time is up or its thread is interrupted. It asks the worker, and then kills it.
 *
 * <p>No interrupt can wake a thread that is reading a pipe. But one closes the channel that the thread has said it is
 * blocked on, and so this is such a channel.
 */
final class Stopper extends AbstractInterruptibleChannel {
    static final ScheduledThreadPoolExecutor TIMER = Threads.timer("pyboof worker timer");
    private static final long GRACE_MILLIS = 500;

    private final Worker worker;
    private final long call;
    private Future<?> next;
    private boolean isOver;
    private boolean hasAsked;
    private boolean isInterrupt;

    /** The time that is left may be Long.MAX_VALUE, for no limit. */
    Stopper(Worker worker, long call, long nanosLeft) {
        this.worker = worker;
        this.call = call;
        if (nanosLeft != Long.MAX_VALUE) {
            synchronized (this) {
                next = TIMER.schedule(Threads.despiteFullHeap(() -> ask(false)), nanosLeft, TimeUnit.NANOSECONDS);
            }
        }
        begin();
    }

    static PythonException interrupted(String outcome) {
        return Failures.of("KeyboardInterrupt: the calling thread was interrupted.\n" + outcome, "KeyboardInterrupt",
                new InterruptedException());
    }

    @Override
    protected void implCloseChannel() {
        ask(true);
    }

    private synchronized void ask(boolean forInterrupt) {
        if (!isOver && !hasAsked) {
            // This goes first, so that nothing has changed if the heap is full.
            Runnable kill = Threads.despiteFullHeap(this::kill);
            Future<?> killing = TIMER.schedule(kill, GRACE_MILLIS, TimeUnit.MILLISECONDS);
            hasAsked = true;
            isInterrupt = forInterrupt;
            worker.status.askToStop(call);
            cancelNext();
            next = killing;
        }
    }

    private synchronized void kill() {
        if (!isOver) {
            worker.kill("was killed, since a call did not stop when asked");
        }
    }

    private void cancelNext() {
        if (next != null) {
            next.cancel(false);
        }
    }

    /** After this, nothing is done to the worker. */
    void finish() {
        synchronized (this) {
            isOver = true;
            cancelNext();
        }
        try {
            end(true);
        } catch (AsynchronousCloseException interrupt) {
            assert Thread.currentThread().isInterrupted();
        }
    }

    /** Throws if the call was asked to stop. */
    synchronized void check(long limitNanos, String outcome) {
        if (hasAsked) {
            throw isInterrupt ? interrupted(outcome) : Failures.timeout(limitNanos, outcome);
        }
    }
}
