package pyboof.internal.host;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import pyboof.internal.Platform;

/**
 * A Python installation that has the right pyboof. It is tried in a process of its own first, since a Python that fails
 * in this one can never be replaced.
 *
 * @param command what was run, which may be a script that wraps Python
 * @param executable its sys.executable
 * @param libpython its shared library, or null if it has none
 * @param firstLibrary one of its own that has to be loaded before any other of that name, or null
 * @param joinLibrary pyboof's library that starts it
 * @param nativeModule pyboof's extension module
 */
public record Interpreter(String command, String executable, String libpython, String firstLibrary,
        String joinLibrary, String nativeModule) {
    /** How long a Python may take to start. */
    public static final int START_SECONDS = Integer.getInteger("pyboof.startSeconds", 120);
    private static final int SHOWN_CHARACTERS = 2000;
    /**
     * Runs on any Python, with any pyboof or none. embedded.report prints the rest. As in
     * Embedding, the working folder is left off the path, where a random.py would hide Python's own.
     * It is one line with no double quotes, which would not survive Windows' command line.
     */
    private static final String PROBE = String.join("; ",
            "import sys",
            "sys.path[:] = filter(None, sys.path)",
            "print('\\npyboof.python={}.{}'.format(*sys.version_info))",
            "from importlib.metadata import version",
            "print('pyboof.version=' + version('pyboof-tensor'))",
            "from pyboof._bridge.embedded import report",
            "report()");

    /** The executable for workers. With no choice, that is the Python in this process if there is one. */
    public static String forWorkers(Path choice) {
        if (choice == null && Host.isInstalled()) {
            return (String) Host.serve("executable");
        }
        return (choice == null ? chosen(false) : probe(choice.toString(), false)).command;
    }

    /** The Python that the user's settings name. The first setting that is present decides. */
    static Interpreter chosen(boolean isForThisProcess) {
        String environment = System.getenv().getOrDefault("VIRTUAL_ENV", "");
        String[][] settings = {
            {"the property pyboof.python", System.getProperty("pyboof.python", "")},
            {"PYBOOF_PYTHON", System.getenv().getOrDefault("PYBOOF_PYTHON", "")},
            {"VIRTUAL_ENV", environment.isEmpty() ? "" : Platform.CURRENT.pythonIn(Path.of(environment)).toString()}};
        for (String[] setting : settings) {
            if (!setting[1].isEmpty()) {
                try {
                    return probe(setting[1], isForThisProcess);
                } catch (IllegalStateException error) {
                    throw new IllegalStateException(
                            setting[0] + " chose this Python: " + error.getMessage(), error.getCause());
                }
            }
        }
        return probe(Platform.CURRENT.python(), isForThisProcess);
    }

    /** A bare name is a command on the PATH, even if a folder here has that name. */
    static String commandOf(String choice) {
        File file = new File(choice);
        boolean isFolder = (choice.contains("/") || choice.contains(File.separator)) && file.isDirectory();
        return isFolder ? Platform.CURRENT.pythonIn(file.toPath()).toString() : choice;
    }

    static Interpreter probe(String choice, boolean isForThisProcess) {
        String command = commandOf(choice);
        String output = outputOf(command);
        Map<String, String> facts = new HashMap<>();
        output.lines().filter(line -> line.startsWith("pyboof.") && line.contains("="))
                .forEach(line -> facts.put(line.substring("pyboof.".length(), line.indexOf('=')),
                        line.substring(line.indexOf('=') + 1)));
        String install = command + " -m pip install PATH, where PATH is a wheel or checkout of pyboof-tensor "
                + Host.version() + ". To use another Python, set PYBOOF_PYTHON.";
        String said = " It said: " + output.substring(Math.max(0, output.length() - SHOWN_CHARACTERS)).strip();
        String home = System.getenv().getOrDefault("PYTHONHOME", "");
        if (!facts.containsKey("python") && !home.isEmpty()) {
            throw new IllegalStateException(command + " does not start, and PYTHONHOME is " + home
                    + ". Unset that, or point it at this Python's own folder." + said);
        }
        if (!facts.getOrDefault("python", "").matches("3\\.(1[1-9]|[2-9]\\d)")) {
            throw new IllegalStateException(command + " is not Python 3.11 or later. Name one with: "
                    + "export PYBOOF_PYTHON=/path/to/python." + said);
        }
        if (!facts.containsKey("version") && !output.contains("PackageNotFoundError")) {
            throw new IllegalStateException(command + " does not work here. Check PYTHONHOME and PYTHONPATH." + said);
        }
        if (!facts.containsKey("version")) {
            throw new IllegalStateException(command + " has no pyboof. Install it with: " + install);
        }
        if (!facts.get("version").equals(Host.version())) {
            throw new IllegalStateException(command + " has pyboof " + facts.get("version") + ", but this jar is "
                    + Host.version() + ", and the two must match. Install that with: " + install);
        }
        if (!facts.containsKey("module")) {
            throw new IllegalStateException(
                    command + " cannot import pyboof. Install it again with: " + install + said);
        }
        if (isForThisProcess && !facts.containsKey("libpython")) {
            String name = "libpython" + facts.get("python");
            throw new IllegalStateException(command + " has no shared " + name + ", which Java needs in order to load "
                    + "it. On Debian or Ubuntu, run: apt install " + name + ". Otherwise use a Python that was built "
                    + "with --enable-shared, or launch the program with: " + command + " -m pyboof run");
        }
        return new Interpreter(command, facts.get("executable"), facts.get("libpython"), facts.get("first"),
                facts.get("join"), facts.get("module"));
    }

    private static String outputOf(String command) {
        Process process;
        try {
            process = new ProcessBuilder(command, "-c", PROBE).redirectErrorStream(true).start();
        } catch (IOException error) {
            throw new IllegalStateException("cannot run " + command + ". Install Python 3.11 or later with pyboof in "
                    + "it, and name it with: export PYBOOF_PYTHON=/path/to/python", error);
        }
        AtomicBoolean isLate = new AtomicBoolean();
        CompletableFuture<Void> deadline = CompletableFuture.runAsync(() -> {
            isLate.set(true);
            // Through handles, since Process.destroy would close the stream under the reader.
            process.descendants().forEach(ProcessHandle::destroyForcibly);
            process.toHandle().destroyForcibly();
        }, CompletableFuture.delayedExecutor(START_SECONDS, TimeUnit.SECONDS));
        try {
            process.getOutputStream().close();
            byte[] output = process.getInputStream().readNBytes(1 << 20);
            if (isLate.get()) {
                throw new IllegalStateException(command + " took over " + START_SECONDS + " s to import pyboof, and "
                        + "was ended. Check that it starts by hand, or allow it longer with -Dpyboof.startSeconds.");
            }
            return new String(output, StandardCharsets.UTF_8);
        } catch (IOException error) {
            throw new IllegalStateException("cannot read what " + command + " prints.", error);
        } finally {
            deadline.cancel(false);
            process.destroyForcibly();
        }
    }
}
