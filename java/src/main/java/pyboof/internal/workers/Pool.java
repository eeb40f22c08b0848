package pyboof.internal.workers;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;
import pyboof.ArrowTensor;
import pyboof.ElementType;
import pyboof.Python;
import pyboof.internal.Threads;
import pyboof.internal.access.Tensors;
import pyboof.internal.host.Interpreter;
import pyboof.internal.host.Modules;
import pyboof.internal.memory.Layout;
import pyboof.internal.memory.Memory;
import pyboof.internal.memory.View;
import pyboof.internal.results.Outcomes;

/** What stands behind a PythonWorkers. */
public final class Pool {
    private static final long DRAIN_MILLIS = 10_000;
    private static final long CENTURY_DAYS = 36_500;

    final int count;
    final String executable;
    final SharedMemory shared;
    /** Where modules from jars are unpacked. */
    final Path unpacked;
    /** Every module that has been named. Each worker imports them before it takes calls. */
    final List<Remote> modules = new CopyOnWriteArrayList<>();
    final Lineup lineup = new Lineup(modules);
    /** A function that takes any object, and does nothing to it. */
    final Remote isCallable = Remote.named(this, "function", "builtins:callable", List.of());

    private final Set<String> moduleNames = ConcurrentHashMap.newKeySet();
    private final Modules classPath;
    /** With those that are still retiring. Its lock keeps a restart from adding any after a close. */
    private final List<Keeper> keepers = new CopyOnWriteArrayList<>();
    private final ReentrantLock restarting = new ReentrantLock();
    /** While the timer has this task it keeps its thread. When a call has to be stopped, there may be none to spare. */
    private volatile Future<?> timerHold;

    private Pool(int count, String executable) throws IOException {
        this.count = count;
        this.executable = executable;
        shared = new SharedMemory(() -> keepers.forEach(keeper -> keeper.dropSpareMemory(0)));
        try {
            unpacked = Files.createTempDirectory("pyboof-");
        } catch (IOException error) {
            SharedMemory.delete(shared.folder);
            throw error;
        }
        AtomicLong jars = new AtomicLong();
        classPath = new Modules(() -> unpacked.resolve("jar-" + jars.incrementAndGet()),
                Thread.currentThread().getContextClassLoader());
    }

    /** The interpreter may be null, for the one that the user's settings name. */
    public static Pool start(int count, Path interpreter) {
        Pool pool;
        try {
            pool = new Pool(count, Interpreter.forWorkers(interpreter));
        } catch (IOException error) {
            throw new IllegalStateException("cannot make a temporary folder: " + error + ". Name a place for it with "
                    + "-Djava.io.tmpdir.", error);
        }
        try {
            Threads.ensureThreadOf(Stopper.TIMER);
            pool.timerHold = Stopper.TIMER.schedule(() -> { }, CENTURY_DAYS, TimeUnit.DAYS);
            pool.restart();
            return pool;
        } catch (RuntimeException | Error error) {
            pool.close();
            throw error;
        }
    }

    /** The kind is "module" or "function". */
    public Python imported(String kind, String name) {
        String module = name.replaceFirst("(?s):.*", "");
        List<String> folders;
        try {
            lineup.requireOpen();
            folders = classPath.folders(module);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
        Remote found = Remote.named(this, kind, name, folders).checked();
        if (moduleNames.add(module)) {
            modules.add(Remote.named(this, "module", module, folders));
            keepers.forEach(Keeper::wake);
        }
        return Outcomes.of(found, "PythonWorkers." + kind + "(" + name + ")");
    }

    public ArrowTensor allocate(ElementType type, int[] shape) {
        lineup.requireOpen();
        Layout layout = Layout.rowMajor(shape, 0);
        Memory memory = new Allocation(shared, layout.size() * type.byteSize()).memory();
        return Tensors.on(new View(memory, type, layout, false));
    }

    /** The old workers go on serving until all of the new ones have started. */
    public void restart() {
        List<Keeper> fresh = Stream.generate(() -> new Keeper(this)).limit(count).toList();
        List<Keeper> leaving = fresh;
        restarting.lock();
        try {
            List<Keeper> old = add(fresh);
            for (Keeper keeper : fresh) {
                String failure = keeper.firstStart.get();
                if (failure != null) {
                    throw new IllegalStateException("cannot start a worker with " + executable + ": " + failure);
                }
            }
            leaving = old;
            old.forEach(Keeper::retire);
            for (Keeper keeper : old) {
                keeper.awaitEnd();
            }
        } catch (InterruptedException | ExecutionException interrupt) {
            Thread.currentThread().interrupt();
            throw Stopper.interrupted(leaving == fresh ? "No new worker is kept." : "The new workers have taken over.");
        } finally {
            leaving.forEach(Keeper::retire);
            restarting.unlock();
        }
    }

    /** Gives those that were there before. */
    private List<Keeper> add(List<Keeper> fresh) {
        synchronized (keepers) {
            lineup.requireOpen();
            keepers.removeIf(keeper -> !keeper.thread.isAlive());
            List<Keeper> old = List.copyOf(keepers);
            keepers.addAll(fresh);
            fresh.forEach(keeper -> keeper.thread.start());
            return old;
        }
    }

    public void close() {
        synchronized (keepers) {
            lineup.close();
        }
        keepers.forEach(Keeper::retire);
        long start = System.nanoTime();
        for (Keeper keeper : keepers) {
            long left = DRAIN_MILLIS - TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start);
            if (!Threads.endsWithin(keeper.thread, Math.max(1, left))) {
                keeper.kill("was killed by close");
            }
        }
        keepers.forEach(keeper -> Threads.endsWithin(keeper.thread, DRAIN_MILLIS));
        if (timerHold != null) {
            timerHold.cancel(false);
        }
        SharedMemory.delete(shared.folder);
        SharedMemory.delete(unpacked);
    }
}
