package pyboof.internal.host;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import pyboof.internal.handoff.Handle;

/**
 * The platform thread that runs Python for one virtual thread, and ends when that one does.
 *
 * <p>Python knows only the system's threads. On a carrier, virtual threads would see each other's
 * {@code threading.local} values, and a few calls that wait would stop every virtual thread there is.
 */
public final class Companion extends Thread {
    private static final ThreadLocal<Companion> OWN = new ThreadLocal<>();

    private final Thread owner = Thread.currentThread();
    private final AtomicReference<Runnable> task = new AtomicReference<>();

    private Companion() {
        super(null, null, "pyboof companion", Handle.STACK_BYTES);
        setDaemon(true);
    }

    /** Whether this thread is virtual. Thread.isVirtual is newer than Java 17. */
    public static boolean isNeeded() {
        return "java.lang.VirtualThread".equals(Thread.currentThread().getClass().getName());
    }

    /** Runs an action on this thread's companion, and waits for it even if interrupted, as a call would. */
    public static Object run(Supplier<Object> action) {
        Companion companion = OWN.get();
        if (companion == null) {
            companion = new Companion();
            companion.start();
            OWN.set(companion);
        }
        CompletableFuture<Supplier<Object>> outcome = new CompletableFuture<>();
        companion.task.set(() -> outcome.complete(outcomeOf(action)));
        companion.interrupt();
        return outcome.join().get();
    }

    private static Supplier<Object> outcomeOf(Supplier<Object> action) {
        try {
            Object result = action.get();
            return () -> result;
        } catch (RuntimeException | Error error) {
            return () -> {
                error.fillInStackTrace(); // The caller's own stack says more than the companion's.
                throw error;
            };
        }
    }

    @Override
    public void run() {
        while (true) {
            try {
                owner.join();
                return;
            } catch (InterruptedException hasTask) {
                Runnable next = task.getAndSet(null);
                if (next != null) {
                    next.run();
                }
            }
        }
    }
}
