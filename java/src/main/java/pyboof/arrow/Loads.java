package pyboof.arrow;

import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import pyboof.internal.Threads;

/** Has the loads of one stream take turns with its end. After a failure all fail, so that none seems to be the end. */
final class Loads {
    /** How long a load may take to end by itself, once it is no longer wanted. */
    static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(5);

    /** Fair, or a loop of loads could keep a close waiting. */
    private final ReentrantLock lock = new ReentrantLock(true);
    private Throwable failure;
    private Thread loader;
    private boolean hasInterrupted;

    interface Step<T> {
        T run() throws IOException;
    }

    interface Release {
        void run() throws IOException;
    }

    <T> T run(Step<T> load) throws IOException {
        lock.lock();
        try {
            setLoader(Thread.currentThread());
            if (failure instanceof RuntimeException unchecked) {
                throw unchecked;
            }
            if (failure instanceof Error error) {
                throw error;
            }
            if (failure instanceof IOException checked) {
                throw checked;
            }
            return load.run();
        } catch (IOException | RuntimeException | Error error) {
            failure = error;
            throw error;
        } finally {
            if (lock.getHoldCount() == 1) { // The first load reads the schema in a step of its own.
                setLoader(null);
            }
            lock.unlock();
        }
    }

    private synchronized void setLoader(Thread thread) {
        loader = thread;
        if (thread == null && hasInterrupted) {
            hasInterrupted = false;
            Thread.interrupted(); // It was meant for the load, and not for the thread's next work.
        }
    }

    /** An interrupt that the thread has already is the application's, and must not be cleared. */
    private synchronized void interruptLoader() {
        if (loader != null && !loader.isInterrupted()) {
            hasInterrupted = true;
            loader.interrupt();
        }
    }

    /**
     * Waits for any load that is under way, and has every later one fail. Threads that close at once take turns with
     * the release too, or each would let go of the same buffers.
     */
    void close(boolean interruptsStalledLoad, Release release) throws IOException {
        while (!Threads.despiteInterrupts(() -> lock.tryLock(PATIENCE_NANOS, TimeUnit.NANOSECONDS))) {
            if (interruptsStalledLoad) {
                interruptLoader();
            }
        }
        try {
            failure = new IOException("this reader is closed.");
            release.run();
        } finally {
            lock.unlock();
        }
    }
}
