package pyboof.internal.pacing;

import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import pyboof.internal.Reports;
import pyboof.internal.Threads;

/**
 * Gives back what Java's objects held, once the collector has let go of them. Unlike a Cleaner, it can be made to
 * catch up after a collection, and it works in batches, since each wait for Python's GIL can take milliseconds.
 */
public final class Releases {
    private static final long IDLE_MILLIS = 5000;
    private static final long STUCK_NANOS = 500_000_000;
    private static final ReferenceQueue<Object> COLLECTED = new ReferenceQueue<>();
    /** A reference object is queued only while it is reachable itself. */
    private static final Set<Watch> WATCHES = ConcurrentHashMap.newKeySet();
    private static final Object RELEASING = new Object();
    /** The thread ends when there is nothing to watch, so that it keeps no undeployed application alive. */
    private static final AtomicBoolean HAS_THREAD = new AtomicBoolean();

    private static volatile Runnable afterBatch = () -> { };
    private static volatile long endingSince;

    /** Something that is given back when all of its holders have been collected. */
    public static final class Claim {
        private Runnable release;
        private int holders;

        public Claim(Runnable release) {
            this.release = release;
        }

        /** The caller keeps each holder reachable until it has added the last. */
        public Claim heldBy(Object holder) {
            synchronized (this) {
                holders++;
            }
            WATCHES.add(new Watch(holder, this));
            ensureThread();
            return this;
        }

        /** Gives it back now, on this thread, unless that has been done. */
        public void end() {
            Runnable action;
            synchronized (this) {
                action = release;
                release = null;
            }
            if (action != null) {
                action.run();
            }
        }

        private synchronized boolean loseHolder() {
            return --holders == 0;
        }
    }

    private static final class Watch extends PhantomReference<Object> {
        private final Claim claim;

        Watch(Object holder, Claim claim) {
            super(holder, COLLECTED);
            this.claim = claim;
        }
    }

    private Releases() {
    }

    /** Sets what ends each batch. It runs under the same lock as the releases of collected claims. */
    public static void afterEachBatch(Runnable action) {
        afterBatch = action;
    }

    static boolean isReleasing() {
        return Thread.holdsLock(RELEASING);
    }

    /** Whether the end of one batch has been running for a long time. */
    static boolean isStuck() {
        long since = endingSince;
        return since != 0 && System.nanoTime() - since > STUCK_NANOS;
    }

    /** A release may call this, if its batch is full. */
    public static void endBatch() {
        endingSince = System.nanoTime();
        try {
            afterBatch.run();
        } finally {
            endingSince = 0;
        }
    }

    /** Releases all that has been collected, without waiting for the JVM to queue it. */
    static void sweep() {
        synchronized (RELEASING) {
            for (Watch watch : WATCHES) {
                if (watch.refersTo(null)) {
                    release(watch);
                }
            }
            endBatch();
        }
    }

    private static void ensureThread() {
        if (!HAS_THREAD.get() && HAS_THREAD.compareAndSet(false, true)) {
            try {
                Threads.daemon("pyboof releases", Releases::releaseWhileNeeded).start();
            } catch (OutOfMemoryError error) {
                HAS_THREAD.set(false);
                throw error;
            }
        }
    }

    private static void releaseWhileNeeded() {
        do {
            try {
                do {
                    releaseBatch();
                } while (!WATCHES.isEmpty());
            } finally {
                HAS_THREAD.set(false);
            }
        } while (!WATCHES.isEmpty() && HAS_THREAD.compareAndSet(false, true));
    }

    private static void releaseBatch() {
        try {
            Reference<?> next = COLLECTED.remove(IDLE_MILLIS);
            synchronized (RELEASING) {
                for (; next != null; next = COLLECTED.poll()) {
                    release((Watch) next);
                }
                endBatch();
            }
        } catch (InterruptedException | OutOfMemoryError ignored) {
            // Nothing else would give the memory back, so this thread must go on.
        }
    }

    private static void release(Watch watch) {
        try {
            if (WATCHES.remove(watch) && watch.claim.loseHolder()) {
                watch.claim.end();
            }
        } catch (RuntimeException failure) {
            // As when Arrow's allocator was closed too early. The other releases must still happen.
            Reports.warn("could not release memory.", failure);
        }
    }
}
