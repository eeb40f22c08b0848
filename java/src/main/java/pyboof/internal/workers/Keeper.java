package pyboof.internal.workers;

import java.io.IOException;
import java.nio.file.FileSystemException;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import pyboof.PythonException;
import pyboof.internal.Reports;
import pyboof.internal.Threads;
import pyboof.internal.host.Interpreter;

/** The thread that keeps one place in a pool filled. It starts a worker, does its chores, and replaces it. */
final class Keeper {
    private static final long IMPORT_NANOS = TimeUnit.MINUTES.toNanos(10);
    private static final long DROP_NANOS = TimeUnit.SECONDS.toNanos(10);
    /** One kill from outside says nothing about Python or a module. Several do, as when it takes too much memory. */
    private static final int MOST_KILLS = 3;
    private static final long LOOK_NANOS = 1_000_000_000;
    private static final long SPARE_NANOS = 10_000_000_000L;
    private static final long SHORTEST_PAUSE_NANOS = 100_000_000;
    private static final long LONGEST_PAUSE_NANOS = 5_000_000_000L;

    /** Completed with null once the first worker serves calls, or else with the reason why it does not. */
    final CompletableFuture<String> firstStart = new CompletableFuture<>();
    final Thread thread = Threads.daemon("pyboof keeper", this::run);

    private final Pool pool;
    /** Modules that a worker has died of. The next leaves them to the calls that need them, and the one after tries. */
    private final Set<Remote> crashingModules = new HashSet<>();
    private volatile Worker worker;
    private volatile boolean isRetired;
    private volatile boolean isInChore;
    private int killsInStarts;
    private int killsInImports;

    Keeper(Pool pool) {
        this.pool = pool;
    }

    /** Its worker exits when no call has it or waits for it. */
    void retire() {
        isRetired = true;
        Worker current = worker;
        if (current != null) {
            current.isRetired = true;
        }
        wake();
    }

    void kill(String reason) {
        Worker current = worker;
        if (current != null) {
            current.kill(reason);
        }
    }

    /** Waits for a retired worker's last call, but not for long for one that only has a chore to finish. */
    void awaitEnd() throws InterruptedException {
        while (thread.isAlive()) {
            TimeUnit.NANOSECONDS.timedJoin(thread, DROP_NANOS);
            if (isInChore) {
                kill("was ended by restart");
            }
        }
    }

    void dropSpareMemory(long idleNanos) {
        Worker current = worker;
        if (current != null) {
            current.scratch.dropIfIdleFor(idleNanos);
        }
    }

    void wake() {
        LockSupport.unpark(thread);
    }

    private void run() {
        for (long pause = 0; !isRetired || worker != null;) {
            for (long end = System.nanoTime() + pause; !isRetired && end - System.nanoTime() > 0;) {
                park(end - System.nanoTime());
            }
            boolean wasOfUse = false;
            try {
                endWorker(); // A full heap may have kept the last one from being ended.
                wasOfUse = !isRetired && keepOne();
            } catch (IOException | RuntimeException | Error failure) {
                report(failure);
            }
            pause = wasOfUse ? 0 : Math.min(Math.max(2 * pause, SHORTEST_PAUSE_NANOS), LONGEST_PAUSE_NANOS);
        }
        firstStart.complete("the workers were closed.");
    }

    private void report(Throwable failure) {
        try {
            String reason = failure instanceof FileSystemException ? failure.toString() : failure.getMessage() + "";
            if (!firstStart.complete(reason)) {
                pool.lineup.failToStart(reason);
            }
        } catch (OutOfMemoryError full) {
            park(SHORTEST_PAUSE_NANOS); // The next attempt will be reported.
        }
    }

    private static void park(long nanos) {
        Thread.interrupted();
        LockSupport.parkNanos(nanos);
    }

    /** False if the worker ended at once and by itself, in which case the next may well do the same. */
    private boolean keepOne() throws IOException {
        worker = new Worker(pool, this::wake);
        try {
            if (isRetired) {
                worker.isRetired = true;
            }
            awaitGreeting();
            doChores();
            boolean isAlive = worker.isAlive();
            if (!isAlive && worker.calls() == 0) {
                if (worker.wasKilledFromOutside() && ++killsInStarts < MOST_KILLS) {
                    return false;
                }
                throw new IOException(worker.obituary(0));
            }
            killsInStarts = 0;
            if (!isAlive) {
                return false; // It did start, and the next will leave out a module that made it crash.
            }
            crashingModules.clear();
            long ownCalls = worker.calls();
            long start = System.nanoTime();
            pool.lineup.add(worker);
            firstStart.complete(null);
            serve();
            return worker.calls() > ownCalls || System.nanoTime() - start > LOOK_NANOS;
        } finally {
            endWorker();
        }
    }

    private void endWorker() {
        if (worker != null) {
            pool.lineup.remove(worker);
            try {
                worker.end();
            } catch (RuntimeException failure) {
                Reports.warn("a worker could not be ended in full.", failure);
            }
            worker = null;
        }
    }

    private void awaitGreeting() throws IOException {
        Future<?> deadline = Stopper.TIMER.schedule(() -> kill("was killed, since it took too long to start"),
                Interpreter.START_SECONDS, TimeUnit.SECONDS);
        try {
            worker.channel.awaitGreeting();
        } catch (IOException closed) {
            worker.awaitEnd();
        } finally {
            deadline.cancel(false);
        }
    }

    private void serve() {
        for (awaitChores(); !worker.isRetired && worker.isAlive(); awaitChores()) {
            doChores();
            pool.lineup.give(worker);
            if (worker.isStray) {
                park(LOOK_NANOS);
            }
        }
    }

    /** Until this thread has the worker. A call may have it meanwhile, so a full heap must not end the wait. */
    private void awaitChores() {
        while (true) {
            try {
                if (pool.lineup.takeForChores(worker)) {
                    return;
                }
                park(LOOK_NANOS);
                dropSpareMemory(SPARE_NANOS);
            } catch (OutOfMemoryError full) {
                park(LOOK_NANOS);
            }
        }
    }

    private void doChores() {
        while (worker.isAlive() && !worker.isRetired && worker.imported < pool.modules.size()) {
            Remote module = pool.modules.get(worker.imported);
            if (!crashingModules.contains(module)) {
                load(module);
            }
            worker.imported++;
        }
        if (worker.isAlive() && worker.holdings.hasGarbage()) {
            PythonException failure = tell(null, DROP_NANOS); // Any request takes the news along.
            if (failure != null) {
                Reports.warn("a worker failed as it freed objects.", failure);
            }
        }
    }

    /** A module that fails keeps a restart from going ahead. At other times, a call that needs it will say why. */
    private void load(Remote module) {
        PythonException failure = tell(module, IMPORT_NANOS);
        if (failure == null) {
            // A worker that has left a module out proves nothing, so the next try at that module is a single one.
            if (worker.imported + 1 == pool.modules.size() && crashingModules.isEmpty()) {
                killsInImports = 0;
            }
            return;
        }
        if (!worker.isAlive() && worker.wasKilled() && ++killsInImports < MOST_KILLS) {
            return;
        }
        if (firstStart.complete("a module cannot be imported.\n" + failure.getMessage())) {
            retire();
            return;
        }
        Reports.warn("a worker could not import a module.", failure);
        if (!worker.isAlive()) {
            crashingModules.add(module);
        }
    }

    /** Has the worker find an object, and gives its failure or null. */
    private PythonException tell(Remote object, long limitNanos) {
        isInChore = true;
        try {
            new Call(pool, pool.isCallable, Remote.request(object), null, limitNanos).runOn(worker);
            return null;
        } catch (PythonException failure) {
            return failure;
        } finally {
            isInChore = false;
        }
    }
}
