package pyboof.internal.workers;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import pyboof.PythonException;
import pyboof.internal.Platform;
import pyboof.internal.Reports;
import pyboof.internal.Threads;
import pyboof.internal.access.Failures;

/** One Python process. One thread at a time has it, as {@link Lineup} decides, though any may kill it. */
final class Worker {
    /** As in the JVM's own process, the working folder is left off the path until pyboof has been imported. */
    private static final String MAIN =
            "import sys; sys.path[:] = filter(None, sys.path); from pyboof._worker.main import main; main()";
    private static final String KILL_GROUP = "import os, sys; os.killpg(int(sys.argv[1]), 9)";
    private static final long EXIT_MILLIS = 5000;
    private static final long DYING_MILLIS = 1000;
    private static final long RETRY_MILLIS = 100;
    /** Java gives this, plus the number of the signal, as the exit code of a process that a signal ended. */
    private static final int SIGNALLED = 128;
    private static final Map<Integer, String> SIGNALS = Map.of(1, "SIGHUP", 2, "SIGINT", 3, "SIGQUIT", 4, "SIGILL",
            6, "SIGABRT", 7, "SIGBUS", 8, "SIGFPE", 9, "SIGKILL", 11, "SIGSEGV", 15, "SIGTERM");

    final Path folder;
    final Status status;
    final Channel channel;
    final Output output;
    final Scratch scratch;
    final Holdings holdings;
    final Runnable wakeKeeper;
    /** How many of the pool's modules it has imported. */
    volatile int imported;
    /** It is to serve those that wait for it, and then exit. */
    volatile boolean isRetired;
    /** Nobody has it, and the heap was too full to line it up again. Its keeper will. */
    volatile boolean isStray;

    private final String executable;
    private final Process process;
    private volatile String killedBecause;
    private long calls;

    Worker(Pool pool, Runnable wakeKeeper) throws IOException {
        this.wakeKeeper = wakeKeeper;
        executable = pool.executable;
        scratch = new Scratch(pool.shared);
        holdings = new Holdings(wakeKeeper);
        folder = Files.createDirectory(pool.shared.newPath("worker"));
        try {
            pool.shared.reserve(folder.resolve("status"), Status.BYTES);
            status = new Status(SharedMemory.map(folder.resolve("status"), Status.BYTES, () -> { }).sole());
            // The JVM's first unmapping needs heap, and in a full one it ends the JVM. This is collected sooner.
            SharedMemory.map(folder.resolve("status"), Status.BYTES, () -> { });
            process = new ProcessBuilder(pool.executable, "-c", MAIN, folder.toString(), pool.unpacked.toString(),
                    Long.toString(ProcessHandle.current().pid())).start();
        } catch (IOException | RuntimeException | Error error) {
            SharedMemory.delete(folder); // With no thread to spare, Java loses the process. This makes it exit.
            throw error;
        }
        try {
            channel = new Channel(process);
            output = new Output(process, wakeKeeper);
        } catch (RuntimeException | Error error) {
            process.destroyForcibly();
            SharedMemory.delete(folder);
            throw error;
        }
    }

    static PythonException failure(String reason) {
        return Failures.of("ChildProcessError: " + reason, "ChildProcessError", null);
    }

    long nextNumber() {
        return ++calls;
    }

    long calls() {
        return calls;
    }

    boolean isAlive() {
        return killedBecause == null && process.isAlive();
    }

    /** Whether it was ended by the pool or from outside, which says nothing about the code that it was running. */
    boolean wasKilled() {
        return killedBecause != null || wasKilledFromOutside();
    }

    boolean wasKilledFromOutside() {
        return killedBecause == null && List.of(9, 15).contains(process.exitValue() - SIGNALLED);
    }

    /** Kills the processes that it has started too. */
    void kill(String reason) {
        if (process.isAlive()) { // A full heap may have cut an earlier kill short.
            killedBecause = killedBecause == null ? reason : killedBecause;
            if (!tryToKill()) {
                status.askToDie(); // One that has been suspended cannot, so Java tries again too.
                Runnable again = Threads.despiteFullHeap(() -> kill(reason));
                Stopper.TIMER.schedule(again, RETRY_MILLIS, TimeUnit.MILLISECONDS);
            }
            wakeKeeper.run();
        }
    }

    /** Through handles, since Process would close the pipes. Java reads /proc for this, and so needs a free file. */
    private boolean tryToKill() {
        List<ProcessHandle> descendants;
        try {
            descendants = process.descendants().toList();
        } catch (RuntimeException outOfFiles) {
            process.toHandle().destroyForcibly(); // The list may be hidden for good, and its group is ended later.
            return false;
        }
        boolean isKilled = process.toHandle().destroyForcibly();
        descendants.forEach(ProcessHandle::destroyForcibly);
        return isKilled;
    }

    /** For a worker whose pipe has closed. */
    void awaitEnd() {
        if (!endsWithin(DYING_MILLIS)) {
            kill("was killed, since it closed its pipe");
        }
    }

    private boolean endsWithin(long millis) {
        return Threads.despiteInterrupts(() -> process.waitFor(millis, TimeUnit.MILLISECONDS));
    }

    /** How it ended. */
    String fate() {
        String name = "worker " + process.pid() + " ";
        if (killedBecause != null || process.isAlive() || isRetired && process.exitValue() == 0) {
            return name + Objects.requireNonNullElse(killedBecause, "was ended by restart or close");
        }
        int signal = Platform.CURRENT.hasSignals() ? process.exitValue() - SIGNALLED : 0;
        return name + (signal <= 0 ? "exited with code " + process.exitValue() : "was ended by signal " + signal
                + (SIGNALS.containsKey(signal) ? " (" + SIGNALS.get(signal) + ")" : ""));
    }

    /** How it ended, and what it printed from this count on. After a crash that is Python's traceback. */
    String obituary(long printed) {
        String lastWords = output.since(printed);
        return fate() + "." + (lastWords.isEmpty() ? "" : " It last printed:\n" + lastWords);
    }

    /** Ends the processes that it has left behind. They have a new parent, and Java cannot signal a group. */
    private void killGroup() {
        try {
            Process killer = new ProcessBuilder(executable, "-I", "-S", "-c", KILL_GROUP, Long.toString(process.pid()))
                    .redirectErrorStream(true).redirectOutput(ProcessBuilder.Redirect.DISCARD).start();
            if (!Threads.despiteInterrupts(() -> killer.waitFor(EXIT_MILLIS, TimeUnit.MILLISECONDS))) {
                killer.destroyForcibly();
            }
        } catch (IOException error) {
            Reports.warn("could not end a worker's children.", error);
        }
    }

    /** Lets it exit as Python does, if it still runs, and frees what it had. */
    void end() {
        try {
            channel.askToExit();
        } catch (IOException closed) {
            awaitEnd();
        }
        if (!endsWithin(EXIT_MILLIS)) {
            kill("was killed, since it did not exit when asked");
            endsWithin(EXIT_MILLIS);
        }
        if (status.hasBegunAny() && Platform.CURRENT.hasSignals()) { // On Windows they end with the worker.
            killGroup();
        }
        output.awaitEnd();
        scratch.dropIfIdleFor(0);
        holdings.end();
        SharedMemory.delete(folder);
    }
}
