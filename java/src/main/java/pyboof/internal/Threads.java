package pyboof.internal;

import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** The background threads that pyboof makes or relies on. */
public final class Threads {
    /** The stack that Python code counts on. Any of these threads may come to run some. */
    public static final long STACK_BYTES = 8 << 20;
    private static final long RETRY_NANOS = 100_000_000;
    private static final long IDLE_SECONDS = 5;

    private Threads() {
    }

    /** Has the running threads of this name begin their task again whenever a full heap ends it. */
    public static void reviveAfterFullHeap(String name) {
        for (Thread thread : Thread.getAllStackTraces().keySet()) {
            if (name.equals(thread.getName())) {
                thread.setUncaughtExceptionHandler(Threads::revive);
            }
        }
    }

    private static void revive(Thread thread, Throwable first) {
        Throwable failure = first;
        while (failure instanceof OutOfMemoryError) {
            try {
                LockSupport.parkNanos(RETRY_NANOS);
                thread.run();
                return;
            } catch (RuntimeException | Error again) {
                failure = again;
            }
        }
        thread.getThreadGroup().uncaughtException(thread, failure);
    }

    /** The same task, begun again whenever the heap is full. Only for threads that hold none of the heap themselves. */
    public static Runnable despiteFullHeap(Runnable task) {
        LockSupport.parkNanos(0); // Linking this call takes memory, so it is done now.
        return () -> {
            while (true) {
                try {
                    task.run();
                    return;
                } catch (OutOfMemoryError full) {
                    LockSupport.parkNanos(RETRY_NANOS);
                }
            }
        };
    }

    /** Waits for something, and tells whether it has come. */
    public interface Wait {
        boolean run() throws InterruptedException;
    }

    /** Begins a short wait again at each interrupt, and leaves the thread interrupted afterwards. */
    public static boolean despiteInterrupts(Wait wait) {
        for (boolean wasInterrupted = false;; wasInterrupted = true) {
            try {
                boolean hasCome = wait.run();
                if (wasInterrupted) {
                    Thread.currentThread().interrupt();
                }
                return hasCome;
            } catch (InterruptedException later) {
                continue;
            }
        }
    }

    /** False if the process has no thread to spare. */
    public static boolean tryToStart(Thread thread) {
        try {
            thread.start();
            return true;
        } catch (OutOfMemoryError none) {
            return false;
        }
    }

    public static boolean endsWithin(Thread thread, long millis) {
        return despiteInterrupts(() -> {
            thread.join(millis);
            return !thread.isAlive();
        });
    }

    /** Its one thread ends when nothing is scheduled. */
    public static ScheduledThreadPoolExecutor timer(String name) {
        ScheduledThreadPoolExecutor timer = new ScheduledThreadPoolExecutor(1, task -> null);
        timer.setRemoveOnCancelPolicy(true);
        // With no thread yet: a class whose initializer failed to start one could never be used.
        rehearse(timer, timer.schedule(() -> { }, 1, TimeUnit.DAYS));
        rehearse(timer, timer.scheduleWithFixedDelay(() -> { }, 1, 1, TimeUnit.DAYS));
        // A full heap can end the thread as it waits, and the executor would start no other until its next task.
        Runnable replace = despiteFullHeap(timer::prestartCoreThread);
        timer.setThreadFactory(task -> {
            Thread thread = daemon(name, task);
            thread.setUncaughtExceptionHandler((ended, failure) -> replace.run());
            return thread;
        });
        timer.setKeepAliveTime(IDLE_SECONDS, TimeUnit.SECONDS);
        timer.allowCoreThreadTimeOut(true);
        return timer;
    }

    /**
     * Throws if the timer can get no thread. To schedule would throw too, but leave the task in the queue. One caller
     * at a time, since the executor counts a thread that is failing to start.
     */
    public static void ensureThreadOf(ScheduledThreadPoolExecutor timer) {
        synchronized (timer) {
            timer.prestartCoreThread();
        }
    }

    /** The JDK takes memory to link its code for the first task of a kind. In a full heap, that task would be lost. */
    private static void rehearse(ScheduledThreadPoolExecutor timer, Future<?> task) {
        timer.remove((Runnable) task);
        ((Runnable) task).run();
        task.cancel(false);
    }

    /** A daemon that keeps nothing of the thread that happened to make it, such as an application's loader. */
    public static Thread daemon(String name, Runnable task) {
        Thread thread = new Thread(null, task, name, STACK_BYTES, false);
        thread.setDaemon(true);
        thread.setContextClassLoader(Threads.class.getClassLoader());
        return thread;
    }
}
