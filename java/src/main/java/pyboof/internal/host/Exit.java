package pyboof.internal.host;

import java.lang.reflect.Method;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import pyboof.internal.Threads;
import pyboof.internal.handoff.Native;

/**
 * What happens to Python when the JVM shuts down. It happens after the application's shutdown hooks,
 * so that those can still call Python. pyboof/_jvm/process/life.py is the other end.
 */
public final class Exit implements Runnable {
    /** A call that never lets go of the GIL must not keep the process from ending. */
    private static final long PYTHON_SECONDS = 5;
    private static final long STRAGGLER_NANOS = TimeUnit.MILLISECONDS.toNanos(500);
    private static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

    private final boolean javaOwnsProcess;
    private final Thread jpypesHook;

    private Exit(boolean javaOwnsProcess, Thread jpypesHook) {
        this.javaOwnsProcess = javaOwnsProcess;
        this.jpypesHook = jpypesHook;
    }

    /** Takes the place of JPype's shutdown hook, which would interrupt the others and cut them off from Python. */
    public static void install(boolean javaOwnsProcess, String jpypesHookClass) {
        Jdk.afterShutdownHooks(new Exit(javaOwnsProcess, Jdk.removeShutdownHook(jpypesHookClass)));
    }

    @Override
    public void run() {
        if (javaOwnsProcess || Jdk.isInSystemExit()) {
            withTimeLimit(() -> Host.serve("before_process_ends"));
            Native.abandon();
        } else {
            withTimeLimit(this::detachPython);
        }
    }

    private static void withTimeLimit(Runnable action) {
        Thread thread = Threads.daemon("pyboof exit", action);
        thread.start();
        long end = System.nanoTime() + TimeUnit.SECONDS.toNanos(PYTHON_SECONDS);
        while (thread.isAlive() && System.nanoTime() < end) {
            try {
                thread.join(TimeUnit.NANOSECONDS.toMillis(PAUSE_NANOS));
            } catch (InterruptedException ignored) {
                // The thread that called System.exit may have been interrupted before.
            }
        }
    }

    /** Python goes on without the JVM, so nothing in it may be in the middle of using the JVM. */
    private void detachPython() {
        List<?> lastStep = (List<?>) Host.serve("before_jvm_ends");
        Native.close();
        if (jpypesHook != null) {
            jpypesHook.run();
        }
        try {
            ((Method) lastStep.get(0)).invoke(lastStep.get(1));
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
        awaitStragglers();
    }

    /**
     * A Python thread that returns from Java just as the JVM stops would wait for it for ever, and keep
     * the GIL. No new call can begin now, so this waits for those that are about to end. One that runs
     * for longer, or is waiting, stays in Java for good.
     */
    private static void awaitStragglers() {
        long end = System.nanoTime() + STRAGGLER_NANOS;
        while (System.nanoTime() < end && Thread.getAllStackTraces().entrySet().stream()
                .anyMatch(entry -> isBusyForPython(entry.getKey(), entry.getValue()))) {
            LockSupport.parkNanos(PAUSE_NANOS);
        }
        LockSupport.parkNanos(PAUSE_NANOS);
    }

    /** Java's own threads begin in a method called run. Python's begin in whichever method Python called. */
    private static boolean isBusyForPython(Thread thread, StackTraceElement[] stack) {
        Thread.State state = thread.getState();
        return thread.isDaemon() && stack.length > 0 && !"run".equals(stack[stack.length - 1].getMethodName())
                && (state == Thread.State.RUNNABLE || state == Thread.State.BLOCKED);
    }
}
