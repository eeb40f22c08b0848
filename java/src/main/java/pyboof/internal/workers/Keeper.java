package pyboof.internal.workers;

import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import pyboof.PythonException;
import pyboof.internal.Threads;

/** The thread that keeps one place in a pool filled. It starts a worker, does its chores, and replaces it. */
final class Keeper {
    private static final long START_SECONDS = 120;
    private static final long LOOK_NANOS = 1_000_000_000;
    private static final long SPARE_NANOS = 10_000_000_000L;
    private static final long SHORTEST_PAUSE_NANOS = 100_000_000;
    private static final long LONGEST_PAUSE_NANOS = 5_000_000_000L;

    /** Completed with null once the first worker serves calls, or else with the reason why it does not. */
    final CompletableFuture<String> firstStart = new CompletableFuture<>();
    final Thread thread = Threads.daemon("pyboof keeper", this::run);

    private final Pool pool;
    private volatile Worker worker;
    private volatile boolean isRetired;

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
        for (long pause = 0; !isRetired;) {
            for (long end = System.nanoTime() + pause; !isRetired && end - System.nanoTime() > 0;) {
                park(end - System.nanoTime());
            }
            boolean wasOfUse = false;
            try {
                wasOfUse = !isRetired && keepOne();
            } catch (IOException | RuntimeException | OutOfMemoryError failure) {
                if (!firstStart.complete(failure.getMessage() + "")) {
                    pool.lineup.failToStart(failure.getMessage() + "");
                }
            }
            pause = wasOfUse ? 0 : Math.min(Math.max(2 * pause, SHORTEST_PAUSE_NANOS), LONGEST_PAUSE_NANOS);
        }
        firstStart.complete("the workers were closed.");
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
            if (!worker.isAlive() && worker.calls() > 0) {
                return false; // It did start, and the next will leave out a module that made it crash.
            }
            if (!worker.isAlive()) {
                throw new IOException(worker.obituary(0));
            }
            long ownCalls = worker.calls();
            long start = System.nanoTime();
            pool.lineup.add(worker);
            firstStart.complete(null);
            serve();
            return worker.calls() > ownCalls || System.nanoTime() - start > LOOK_NANOS;
        } finally {
            pool.lineup.remove(worker);
            worker.end();
            worker = null;
        }
    }

    private void awaitGreeting() throws IOException {
        Future<?> deadline = Stopper.TIMER.schedule(() -> kill("was killed, since it took too long to start"),
                START_SECONDS, TimeUnit.SECONDS);
        try {
            worker.channel.awaitGreeting();
        } catch (IOException closed) {
            worker.awaitEnd();
        } finally {
            deadline.cancel(false);
        }
    }

    private void serve() {
        while (true) {
            if (!pool.lineup.takeForChores(worker)) {
                park(LOOK_NANOS);
                dropSpareMemory(SPARE_NANOS);
            } else if (worker.isRetired || !worker.isAlive()) {
                return;
            } else {
                doChores();
                pool.lineup.give(worker);
            }
        }
    }

    private void doChores() {
        while (worker.isAlive() && !worker.isRetired && worker.imported < pool.modules.size()) {
            Remote module = pool.modules.get(worker.imported);
            if (!pool.crashingModules.contains(module) && !tell(module)) {
                pool.crashingModules.add(module);
            }
            worker.imported++;
        }
        if (worker.isAlive() && worker.holdings.hasGarbage()) {
            tell(null); // Any request takes the news along.
        }
    }

    /** Has the worker find an object. False if it crashed in doing so. A call that needs the object will say why. */
    private boolean tell(Remote object) {
        try {
            new Call(pool, pool.isCallable, Remote.request(object), null, 0).runOn(worker);
        } catch (PythonException error) {
            System.getLogger("pyboof").log(System.Logger.Level.WARNING, "a worker failed between calls.", error);
        }
        return worker.isAlive() || worker.wasKilled();
    }
}
