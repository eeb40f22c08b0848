package pyboof.arrow;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.arrow.vector.ipc.ArrowReader;
import pyboof.internal.handoff.Handle;
import pyboof.internal.values.Tables;

/** The time for which Python's own threads may read ahead in a reader of Java's: until its last call lets go. */
final class Term {
    private static final long LOOK_MILLIS = 50;
    /**
     * Each reader's latest term. Python opens one that it got as a Java object for itself, perhaps after the term has
     * ended. This also guards the holds.
     */
    private static final Map<Key, Term> LATEST = new HashMap<>();
    private static final ReferenceQueue<Object> COLLECTED = new ReferenceQueue<>();

    /** Nothing here may refer to the reader, as a load's exception can, or it would never be collected. */
    private final ReentrantLock turn;
    /** Only the id, since a Thread keeps its task, and that may keep the reader. */
    private volatile long caller = Thread.currentThread().getId();
    private volatile boolean wasOpened;
    private final Set<Object> holds = new HashSet<>();
    private boolean isEnding;
    private final Set<Thread> loading = new HashSet<>();
    private boolean isOver;

    /** Goes by identity, since a reader's own hash code may change as it is read. */
    private static final class Key extends WeakReference<Object> {
        private final int hash;

        Key(Object table) {
            super(table, COLLECTED);
            hash = System.identityHashCode(table);
        }

        @Override
        public int hashCode() {
            return hash;
        }

        @Override
        public boolean equals(Object other) {
            return this == other || other instanceof Key key && get() != null && key.refersTo(get());
        }
    }

    /** A worker's call may go on reading through several terms, so each passes its lock on to the next. */
    private Term(Term last) {
        turn = last == null ? new ReentrantLock(true) : last.turn;
    }

    /** Until a call has been given the reader, its term has no end. Nor has that of a lone root, for null. */
    static Term of(ArrowReader reader) {
        synchronized (LATEST) {
            return reader == null ? new Term(null) : LATEST.computeIfAbsent(keyOf(reader), key -> new Term(null));
        }
    }

    static Tables.Hold hold(ArrowReader reader) {
        Object hold = new Object();
        synchronized (LATEST) {
            Term term = LATEST.compute(keyOf(reader),
                    (key, last) -> last == null || last.isEnding ? new Term(last) : last);
            term.caller = Thread.currentThread().getId();
            term.holds.add(hold);
            return isKept -> term.release(hold, isKept);
        }
    }

    private static Key keyOf(ArrowReader reader) {
        for (Object gone = COLLECTED.poll(); gone != null; gone = COLLECTED.poll()) {
            LATEST.remove(gone);
        }
        return new Key(reader);
    }

    private void release(Object hold, boolean isKept) {
        synchronized (LATEST) {
            if (!holds.remove(hold) || !holds.isEmpty() || isKept) {
                return;
            }
            isEnding = true;
        }
        end();
    }

    /** Waits for any load, which closing the reader could crash. One that waits for input may need an interrupt. */
    private synchronized void end() {
        isOver = true;
        boolean wasInterrupted = false;
        for (long since = System.nanoTime(); !loading.isEmpty();) {
            if (System.nanoTime() - since >= Loads.PATIENCE_NANOS) {
                loading.forEach(Thread::interrupt);
                since = System.nanoTime();
            }
            try {
                TimeUnit.NANOSECONDS.timedWait(this, since + Loads.PATIENCE_NANOS - System.nanoTime());
            } catch (InterruptedException interrupt) {
                wasInterrupted = true;
            }
        }
        if (wasInterrupted) {
            Thread.currentThread().interrupt();
        }
    }

    /** Only the first opening reads, so no later one waits behind a load, which may be waiting for input. */
    <T> T open(Loads.Step<T> opening) throws IOException {
        T opened = wasOpened ? guarded(opening) : load(opening);
        wasOpened = true;
        return opened;
    }

    <T> T load(Loads.Step<T> load) throws IOException {
        return guarded(() -> inTurn(load, () -> { }));
    }

    /**
     * A reader has one root, so each batch must be taken out of it before another call loads the next. That call's load
     * may wait for input for ever, so an interrupt or an exception from {@code whileWaiting} ends the wait.
     */
    <T> T inTurn(Loads.Step<T> step, Runnable whileWaiting) throws IOException {
        try {
            // An interrupted thread that need not wait goes on.
            boolean hasTurn = !turn.hasQueuedThreads() && turn.tryLock();
            while (!hasTurn && !turn.tryLock(LOOK_MILLIS, TimeUnit.MILLISECONDS)) {
                whileWaiting.run();
            }
        } catch (InterruptedException interrupt) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("interrupted while another call was reading this reader.");
        }
        try {
            return step.run();
        } finally {
            turn.unlock();
        }
    }

    /** Only Python's own threads can read behind the caller's back, so only they are ever refused. */
    private <T> T guarded(Loads.Step<T> step) throws IOException {
        return Thread.currentThread().getId() == caller || isCalledFromJava() ? step.run() : readAhead(step);
    }

    private static boolean isCalledFromJava() {
        return StackWalker.getInstance().walk(frames -> frames.map(StackWalker.StackFrame::getClassName)
                .anyMatch(Handle.class.getName()::equals));
    }

    private <T> T readAhead(Loads.Step<T> load) throws IOException {
        synchronized (this) {
            if (isOver) {
                throw new IOException("the call that was given this reader has ended, and Java may have closed it. "
                        + "Scan it in a call that has it as an argument, or return one ArrowReader that reads it.");
            }
            loading.add(Thread.currentThread());
        }
        try {
            return load.run();
        } finally {
            synchronized (this) {
                loading.remove(Thread.currentThread());
                if (isOver) {
                    Thread.interrupted();
                    notifyAll();
                }
            }
        }
    }
}
