package pyboof.internal.host;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import pyboof.internal.Threads;

/**
 * The platform thread that runs Python for one virtual thread, and ends when that one does.
 *
 * <p>Python knows only the system's threads. On a carrier, virtual threads would see each other's
 * {@code threading.local} values, and a few calls that wait would stop every virtual thread there is.
 *
 * <p>The owner would wait for ever if this thread died. So an outcome is handed back in fields, which
 * needs no memory.
 */
final class Companion extends Thread {
    private static final ThreadLocal<Companion> OWN = new ThreadLocal<>();
    /** Thread.isVirtual, which is newer than Java 17. */
    private static final MethodHandle IS_VIRTUAL = findIsVirtual();
    private static final long SHORTEST_NANOS = 1_000_000;
    private static final long LONGEST_NANOS = 1_000_000_000;
    private static final int ROOM_BYTES = 2048;

    private final Thread owner = Thread.currentThread();
    /** Set by the owner, and cleared by this thread once one of the next two holds the outcome. */
    private volatile Supplier<Object> task;
    private Object result;
    private Throwable failure;
    private volatile byte[] room;

    private Companion() {
        super(null, null, "pyboof companion", Threads.STACK_BYTES);
        setDaemon(true);
    }

    private static MethodHandle findIsVirtual() {
        try {
            MethodType type = MethodType.methodType(boolean.class);
            return MethodHandles.publicLookup().findVirtual(Thread.class, "isVirtual", type);
        } catch (ReflectiveOperationException olderJava) {
            return null;
        }
    }

    /** Whether this thread is virtual. */
    static boolean isNeeded() {
        try {
            return IS_VIRTUAL != null && (boolean) IS_VIRTUAL.invokeExact(currentThread());
        } catch (RuntimeException | Error error) {
            throw error;
        } catch (Throwable impossible) {
            throw new AssertionError(impossible);
        }
    }

    /** Runs an action on this thread's companion, and waits for it even if interrupted, as a call would. */
    static Object run(Supplier<Object> action) {
        Companion companion = OWN.get();
        if (companion == null) {
            companion = new Companion();
            companion.start();
            OWN.set(companion);
        }
        return companion.await(action);
    }

    private Object await(Supplier<Object> action) {
        task = action;
        LockSupport.unpark(this);
        boolean wasInterrupted = false;
        while (task != null) {
            LockSupport.park(this);
            wasInterrupted |= Thread.interrupted();
        }
        if (wasInterrupted) {
            owner.interrupt();
        }
        Object value = result;
        Throwable thrown = failure;
        result = null;
        failure = null;
        if (thrown == null) {
            return value;
        }
        thrown.fillInStackTrace(); // The caller's own stack says more than the companion's.
        if (thrown instanceof Error error) {
            throw error;
        }
        throw (RuntimeException) thrown;
    }

    /**
     * Thread.join would be quicker to see the owner's end, but once it has run out of memory nothing can wake it.
     * So this looks, at intervals that grow with the time that it has been idle.
     */
    @Override
    public void run() {
        for (long idle = SHORTEST_NANOS; owner.isAlive(); idle = Math.min(2 * idle, LONGEST_NANOS)) {
            if (task != null) {
                serve();
                idle = SHORTEST_NANOS;
                continue;
            }
            Thread.interrupted(); // Java code that Python called may have left this set.
            LockSupport.parkNanos(this, idle);
        }
    }

    private void serve() {
        try {
            result = task.get();
        } catch (RuntimeException | Error error) {
            failure = error;
        }
        task = null;
        awaitRoom();
        LockSupport.unpark(owner);
    }

    /** Waking a virtual thread takes memory. If there is none, the JDK can lose the thread for good. */
    private void awaitRoom() {
        while (true) {
            try {
                room = new byte[ROOM_BYTES];
                room = null;
                return;
            } catch (OutOfMemoryError full) {
                LockSupport.parkNanos(LONGEST_NANOS / 10);
            }
        }
    }
}
