package pyboof.internal.host;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import pyboof.internal.Threads;
import pyboof.internal.handoff.Native;

/**
 * What happens to Python when the JVM shuts down. It happens after the application's shutdown hooks,
 * so that those can still call Python. pyboof/_jvm/process/java_exit.py is the other end.
 */
public final class Exit implements Runnable {
    /** A call that never lets go of the GIL must not keep the process from ending. */
    private static final long PYTHON_SECONDS = 5;
    private static final long STRAGGLER_NANOS = TimeUnit.MILLISECONDS.toNanos(500);
    private static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

    private final boolean javaOwnsProcess;
    private final Thread jpypesHook;
    private final List<Thread> hooksFromPython;

    private Exit(boolean javaOwnsProcess, Thread jpypesHook, List<Thread> hooksFromPython) {
        this.javaOwnsProcess = javaOwnsProcess;
        this.jpypesHook = jpypesHook;
        this.hooksFromPython = hooksFromPython;
    }

    /** Takes the place of JPype's shutdown hook, which would interrupt the others and cut them off from Python. */
    @SuppressWarnings("unchecked")
    public static void install(boolean javaOwnsProcess, String jpypesHookClass, Object jpype, String hooksField)
            throws ReflectiveOperationException {
        Field field = jpype.getClass().getDeclaredField(hooksField); // In Python this would take 30 ms.
        field.setAccessible(true);
        List<Thread> hooksFromPython = (List<Thread>) field.get(jpype);
        Jdk.afterShutdownHooks(new Exit(javaOwnsProcess, Jdk.removeShutdownHook(jpypesHookClass), hooksFromPython));
    }

    @Override
    public void run() {
        runHooksFromPython();
        if (javaOwnsProcess || Jdk.isInSystemExit()) {
            if (!withTimeLimit(() -> Host.serve("before_process_ends"))) {
                // Logging has shut down by now.
                System.err.println("pyboof: Python did not finish its exit in " + PYTHON_SECONDS + " seconds, or"
                        + " had no thread for it, so atexit handlers may not have run, and open files may lack data."
                        + " End its calls and child processes in a shutdown hook.");
            }
            Native.abandon();
        } else {
            withTimeLimit(this::detachPython);
        }
    }

    /** JPype's hook would run these, but only after Python is cut off, and not at all when Java ends the process. */
    private void runHooksFromPython() {
        List<Thread> hooks = hooksFromPython.stream().filter(Objects::nonNull).distinct()
                .filter(hook -> hook.getState() == Thread.State.NEW).toList();
        hooksFromPython.clear();
        hooks.forEach(Thread::start);
        hooks.forEach(hook -> Threads.endsWithin(hook, Long.MAX_VALUE));
    }

    /** Whether the action has ended. An interrupt does not put off the limit, as it would in Threads.endsWithin. */
    private static boolean withTimeLimit(Runnable action) {
        Thread thread = Threads.daemon("pyboof exit", action);
        if (!Threads.tryToStart(thread)) {
            return false;
        }
        long end = System.nanoTime() + TimeUnit.SECONDS.toNanos(PYTHON_SECONDS);
        while (thread.isAlive() && System.nanoTime() < end) {
            try {
                thread.join(TimeUnit.NANOSECONDS.toMillis(PAUSE_NANOS));
            } catch (InterruptedException ignored) {
                // The thread that called System.exit may have been interrupted before.
            }
        }
        return !thread.isAlive();
    }

    /** Python goes on without the JVM, so nothing in it may be in the middle of using the JVM. */
    private void detachPython() {
        List<?> ofJpype = (List<?>) Host.serve("before_jvm_ends");
        Native.close();
        // JPype crashes the process if it stops while it is making a Python class, or makes one later.
        holdForGood(ofJpype.get(2));
        if (jpypesHook != null) {
            jpypesHook.run();
        }
        try {
            ((Method) ofJpype.get(0)).invoke(ofJpype.get(1));
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
        awaitStragglers();
    }

    /** Returns once another thread has the lock. That thread never lets go. */
    private static void holdForGood(Object lock) {
        Semaphore held = new Semaphore(0);
        Threads.daemon("pyboof exit lock", () -> {
            synchronized (lock) {
                held.release();
                new Semaphore(0).acquireUninterruptibly();
            }
        }).start();
        held.acquireUninterruptibly();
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
