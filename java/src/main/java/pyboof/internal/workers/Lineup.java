package pyboof.internal.workers;

import java.util.Deque;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.LinkedList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import pyboof.PythonException;

/** Decides who has each worker. Callers wait in order, and a worker goes to the first that it suits. */
final class Lineup {
    private final ReentrantLock lock = new ReentrantLock();
    private final Set<Worker> workers = new HashSet<>();
    /** The last to be used comes first, since its caches are warm. An ArrayDeque would break in a full heap. */
    private final Deque<Worker> idle = new LinkedList<>();
    private final Set<Waiter> waiters = new LinkedHashSet<>();
    private final List<?> modules;
    private String startFailure;
    private volatile boolean isClosed;

    private final class Waiter {
        private final Worker home;
        private final Condition news = lock.newCondition();
        private Worker given;

        Waiter(Worker home) {
            this.home = home;
        }
    }

    /** A worker takes no calls until it has imported these, which a call with a time limit might never get through. */
    Lineup(List<?> modules) {
        this.modules = modules;
    }

    private boolean suits(Worker worker, Worker home) {
        boolean isReady = isClosed || !worker.isRetired && worker.imported == modules.size();
        return (home == null ? isReady : worker == home) && worker.isAlive();
    }

    void requireOpen() {
        if (isClosed) {
            throw new IllegalStateException("these workers are closed. Start others with PythonWorkers.start.");
        }
    }

    /** That very worker, or for null any. Null if the time runs out. */
    Worker take(Worker home, long nanos) {
        if (Thread.currentThread().isInterrupted()) {
            throw Stopper.interrupted("The call was not made.");
        }
        lock.lock();
        try {
            requireOpen();
            if (home != null && home.isRetired) {
                throw gone(home);
            }
            for (Iterator<Worker> each = idle.iterator(); each.hasNext();) {
                Worker worker = each.next();
                if (suits(worker, home)) {
                    each.remove();
                    return worker;
                }
            }
            return await(new Waiter(home), nanos);
        } finally {
            lock.unlock();
        }
    }

    private Worker await(Waiter waiter, long nanos) {
        waiters.add(waiter);
        try {
            // On Java 21 a deadline that overflows can stop the timers of all virtual threads. With no deadline, a
            // ForkJoinPool would start one more task for each that waits. So the longest wait is 73 years.
            long most = Math.min(nanos, Long.MAX_VALUE / 4);
            for (long left = most; waiter.given == null && left > 0; left = waiter.news.awaitNanos(left)) {
                requireHope(waiter.home);
            }
            return waiter.given;
        } catch (InterruptedException interrupt) {
            Thread.currentThread().interrupt();
            if (waiter.given != null) {
                give(waiter.given);
            }
            throw Stopper.interrupted("It was still waiting for a worker.");
        } finally {
            waiters.remove(waiter);
        }
    }

    private void requireHope(Worker home) {
        if (home != null && !(home.isAlive() && workers.contains(home))) {
            throw gone(home);
        }
        if (workers.stream().noneMatch(worker -> worker.isAlive() && (isClosed || !worker.isRetired))) {
            requireOpen();
            if (startFailure != null) {
                throw Worker.failure("no worker can be started: " + startFailure);
            }
        }
    }

    private static PythonException gone(Worker home) {
        return Worker.failure("this object lived in a worker that is gone: " + home.fate() + ". Make it again.");
    }

    void give(Worker worker) {
        try {
            handOn(worker);
        } catch (OutOfMemoryError full) {
            worker.isStray = true;
        }
    }

    /** If this runs out of memory, it has changed nothing. */
    private void handOn(Worker worker) {
        lock.lock();
        try {
            for (Waiter waiter : waiters) {
                if (suits(worker, waiter.home)) {
                    waiters.remove(waiter);
                    waiter.given = worker;
                    waiter.news.signal();
                    return;
                }
            }
            if (hasChores(worker)) {
                worker.wakeKeeper.run();
            }
            idle.addFirst(worker);
        } finally {
            lock.unlock();
        }
    }

    private boolean hasChores(Worker worker) {
        return worker.isRetired || worker.imported < modules.size() || worker.holdings.hasGarbage()
                || !worker.isAlive();
    }

    /** For a worker's keeper. False unless nobody had the worker, and it needs something done. */
    boolean takeForChores(Worker worker) {
        if (worker.isStray) {
            worker.isStray = false;
            return true;
        }
        lock.lock();
        try {
            return hasChores(worker) && idle.remove(worker);
        } finally {
            lock.unlock();
        }
    }

    void add(Worker worker) {
        change(() -> {
            workers.add(worker);
            startFailure = null;
            give(worker);
        });
    }

    void remove(Worker worker) {
        change(() -> workers.remove(worker));
    }

    void failToStart(String reason) {
        change(() -> startFailure = reason);
    }

    /** Those that are waiting are still served. */
    void close() {
        change(() -> isClosed = true);
    }

    private void change(Runnable action) {
        lock.lock();
        try {
            action.run();
            waiters.forEach(waiter -> waiter.news.signal());
        } finally {
            lock.unlock();
        }
    }
}
