package pyboof.internal.handoff;

import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Tells Python when Java's collector has let go of its objects. Unlike a Cleaner, this takes the GIL
 * once for many of them, since each wait for it can take milliseconds.
 */
final class Releases {
    private static final int BATCH = 4096;
    private static final ReferenceQueue<Object> COLLECTED = new ReferenceQueue<>();
    /** A reference object is queued only while it is reachable itself. */
    private static final Set<Watch> WATCHES = ConcurrentHashMap.newKeySet();

    static {
        Thread thread = new Thread(null, Releases::releaseForEver, "pyboof releases", Handle.STACK_BYTES, false);
        thread.setDaemon(true);
        thread.start();
    }

    /** One reference to a Python object, which ends when all of its holders have been collected. */
    static final class Claim {
        private final long handle;
        private int holders;

        /** The handle is as Native.release takes it. */
        Claim(long handle) {
            this.handle = handle;
        }

        /** The caller keeps each holder reachable until it has added the last. */
        synchronized void heldBy(Object holder) {
            holders++;
            WATCHES.add(new Watch(holder, this));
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

    private static void releaseForEver() {
        long[] handles = new long[BATCH];
        while (true) {
            try {
                Native.release(handles, awaitBatch(handles));
            } catch (InterruptedException | OutOfMemoryError ignored) {
                // Nothing else would give Python its memory back, so this thread must go on.
            }
        }
    }

    private static int awaitBatch(long[] handles) throws InterruptedException {
        int count = 0;
        for (Reference<?> next = COLLECTED.remove(); next != null; next = count < BATCH ? COLLECTED.poll() : null) {
            WATCHES.remove(next);
            Claim claim = ((Watch) next).claim;
            if (claim.loseHolder()) {
                handles[count++] = claim.handle;
            }
        }
        return count;
    }
}
