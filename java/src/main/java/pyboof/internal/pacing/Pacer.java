package pyboof.internal.pacing;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import pyboof.internal.Reports;
import pyboof.internal.Threads;

/**
 * Runs the collections that pyboof asks for, one at a time, on a thread that ends when it is idle. A round is one
 * collection, and the release of all that it found. G1's whole collections take seconds, and young ones must go on
 * meanwhile, so those have a pacer of their own.
 */
public final class Pacer {
    private static final long LONGEST_WAIT_NANOS = TimeUnit.SECONDS.toNanos(30);
    private static final long LOOK_MILLIS = 100;
    private static final long FIRST_GAP_MILLIS = 50;
    private static final long LONGEST_GAP_MILLIS = 600;
    /** Garbage can hold other garbage through Python or Arrow, and each link takes a round. */
    private static final Effort[] ATTEMPTS = {Effort.YOUNG, Effort.YOUNG, Effort.WHOLE, Effort.WHOLE};
    private static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(10);
    private static final Pacer QUICK = new Pacer();
    private static final Pacer SLOW = new Pacer();

    private volatile long started;
    private long ended;
    private Effort wanted;
    private Thread thread;

    private Pacer() {
    }

    static Pacer of(Effort effort) {
        return effort == Effort.WHOLE && Collector.isG1() ? SLOW : QUICK;
    }

    static long rounds() {
        return QUICK.started + SLOW.started;
    }

    /** Starts a round, unless one is under way. */
    boolean tryStart(Effort effort) {
        synchronized (this) {
            if (started != ended) {
                return false;
            }
            if (thread == null) {
                Thread fresh = Threads.daemon("pyboof pacer", this::serve);
                fresh.start();
                thread = fresh;
            }
            wanted = effort;
            started++;
            notifyAll();
            return true;
        }
    }

    /** Waits for the round that is under way, if any, even if interrupted. False if it has not ended. */
    boolean awaitRound() {
        if (Releases.isReleasing()) {
            return false; // The round is waiting for this very thread.
        }
        boolean wasInterrupted = false;
        long end = System.nanoTime() + LONGEST_WAIT_NANOS;
        synchronized (this) {
            long round = started;
            // A release may need a lock that this very thread holds.
            while (ended < round && System.nanoTime() < end && !Releases.isStuck()) {
                try {
                    wait(LOOK_MILLIS);
                } catch (InterruptedException later) {
                    wasInterrupted = true;
                }
            }
            if (wasInterrupted) {
                Thread.currentThread().interrupt();
            }
            return ended >= round;
        }
    }

    /** Has a round run, and waits for it. */
    public static void collect(Effort effort) {
        Pacer pacer = of(effort);
        while (!pacer.tryStart(effort)) {
            if (!pacer.awaitRound()) {
                return;
            }
        }
        pacer.awaitRound();
    }

    /** Collects, with rising effort, until enough has been released. False if the rest is in use. */
    public static boolean collectUntil(BooleanSupplier isEnough) {
        for (int attempt = 0; attempt < ATTEMPTS.length && !isEnough.getAsBoolean(); attempt++) {
            if (attempt > 0) {
                LockSupport.parkNanos(PAUSE_NANOS); // Other libraries release their part on threads of their own.
            }
            collect(ATTEMPTS[attempt]);
        }
        return isEnough.getAsBoolean();
    }

    private void serve() {
        long gapMillis = FIRST_GAP_MILLIS;
        for (Effort effort = next(0); effort != null;) {
            try {
                Collector.collect(effort, gapMillis);
                Releases.sweep();
            } catch (RuntimeException | Error failure) {
                report(failure);
            }
            long idleSince = System.nanoTime();
            synchronized (this) {
                ended++;
                notifyAll();
            }
            effort = next(4 * Math.max(gapMillis, FIRST_GAP_MILLIS));
            gapMillis = Math.min(TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - idleSince), LONGEST_GAP_MILLIS);
        }
    }

    /** The next round's effort, or null if none is asked for in time, and this thread is to end. */
    private Effort next(long millis) {
        if (isIdleAfter(millis)) {
            try {
                Collector.rest(); // Not under the lock: this takes others, and Python's threads take this one.
            } catch (RuntimeException | Error failure) {
                report(failure);
            }
        }
        synchronized (this) {
            thread = started == ended ? null : thread;
            return started == ended ? null : wanted;
        }
    }

    private synchronized boolean isIdleAfter(long millis) {
        try {
            if (started == ended) {
                wait(Math.max(1, millis));
            }
        } catch (InterruptedException | OutOfMemoryError ignored) {
            // It only ends the wait early.
        }
        return started == ended;
    }

    /** Others are waiting for this thread, so it goes on. The program learns of a full heap by itself. */
    private static void report(Throwable failure) {
        if (!(failure instanceof OutOfMemoryError)) {
            Reports.uncaught(failure);
        }
    }
}
