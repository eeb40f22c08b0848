package pyboof.internal.host;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * A Python installation that has the right pyboof. It is tried in a process of its own first, since a Python that fails
 * in this one can never be replaced.
 *
 * @param command what was run, which may be a script that wraps Python
 * @param executable its sys.executable
 * @param libpython its shared library, or null if it has none
 * @param cppLibrary its own C++ library, or null if it uses the system's
 * @param joinLibrary pyboof's library that starts it
 * @param nativeModule pyboof's extension module
 */
public record Interpreter(String command, String executable, String libpython, String cppLibrary, String joinLibrary,
        String nativeModule) {
    private static final int PROBE_SECONDS = 120;
    private static final int SHOWN_CHARACTERS = 2000;
    /**
     * Runs on any Python, with any pyboof or none. embedded.report prints the rest. As in
     * Embedding, the working folder is left off the path, where a random.py would hide Python's own.
     */
    private static final String PROBE = """
            import sys
            sys.path[:] = filter(None, sys.path)
            print("\\npyboof.python=%d.%d" % sys.version_info[:2])
            from importlib.metadata import version
            print("pyboof.version=" + version("pyboof-tensor"))
            from pyboof._bridge.embedded import report
            report()
            """;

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
            {"VIRTUAL_ENV", environment.isEmpty() ? "" : environment + "/bin/python"}};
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
        return probe("python3", isForThisProcess);
    }

    private static String commandOf(String choice) {
        boolean isFolder = choice.contains(File.separator) && Files.isDirectory(Path.of(choice));
        return isFolder ? Path.of(choice, "bin", "python3").toString() : choice;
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
        return new Interpreter(command, facts.get("executable"), facts.get("libpython"), facts.get("cpp"),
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
        // Through its handle, since Process.destroy would close the stream under the reader.
        CompletableFuture<Void> deadline = CompletableFuture.runAsync(process.toHandle()::destroyForcibly,
                CompletableFuture.delayedExecutor(PROBE_SECONDS, TimeUnit.SECONDS));
        try {
            process.getOutputStream().close();
            return new String(process.getInputStream().readNBytes(1 << 20), StandardCharsets.UTF_8);
        } catch (IOException error) {
            throw new IllegalStateException("cannot read what " + command + " prints.", error);
        } finally {
            deadline.cancel(false);
            process.destroyForcibly();
        }
    }
}
