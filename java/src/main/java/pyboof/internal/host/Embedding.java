package pyboof.internal.host;

import java.io.File;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import pyboof.internal.handoff.Native;

/** Starts Python inside this JVM. join.c and pyboof/_bridge/embedded.py are the other ends. */
public final class Embedding {
    private static final String MAIN =
            "import sys; sys.path[:] = filter(None, sys.path); from pyboof._bridge.embedded import main; main()";
    private static final ReentrantLock STARTING = new ReentrantLock();
    /** Completed with null once Python serves calls, or else with the reason why it never will. */
    private static final CompletableFuture<String> FAILURE = new CompletableFuture<>();
    private static volatile boolean isRunning;
    private static boolean hasTried;
    private static ClassLoader application;

    /** Finds classes as the application does, and then on the class path, where JPype's are. */
    private static final class ApplicationLoader extends ClassLoader {
        ApplicationLoader(ClassLoader parent) {
            super(parent);
        }

        @Override
        protected Class<?> findClass(String name) throws ClassNotFoundException {
            return ClassLoader.getSystemClassLoader().loadClass(name);
        }
    }

    private Embedding() {
    }

    public static void ensureStarted() {
        if (!isRunning) {
            startUnlessRunning(() -> Interpreter.chosen(true));
        }
    }

    public static void start(Path interpreter) {
        if (startUnlessRunning(() -> Interpreter.probe(interpreter.toString(), true))) {
            return;
        }
        if (!(Boolean) Host.serve("is_interpreter", Interpreter.commandOf(interpreter.toString()))) {
            throw new IllegalStateException("cannot start " + interpreter + ": " + Host.serve("executable")
                    + " is running already, and a process has one Python. Call Python.start before any other use.");
        }
    }

    private static boolean startUnlessRunning(Supplier<Interpreter> choice) {
        STARTING.lock();
        try {
            boolean starts = !hasTried && !Host.isInstalled();
            if (starts) {
                launch(choice.get());
            }
            if (hasTried && FAILURE.join() != null) {
                throw new IllegalStateException(FAILURE.join());
            }
            isRunning = true;
            return starts;
        } finally {
            STARTING.unlock();
        }
    }

    private static void launch(Interpreter python) {
        try {
            System.load(python.joinLibrary());
            if (python.firstLibrary() != null) {
                prefer(bytes(python.firstLibrary()));
            }
            byte[] failure = open(bytes(python.libpython()));
            if (failure != null) {
                throw new IllegalStateException("cannot load " + python.libpython() + ": " + text(failure)
                        + ". Launch the program with: " + python.executable() + " -m pyboof run");
            }
            Native.load(python.nativeModule());
        } catch (UnsatisfiedLinkError error) {
            throw new IllegalStateException("cannot load pyboof's native code: " + error.getMessage() + ". A process "
                    + "has one Python, so applications that share a JVM must share one class loader for pyboof.",
                    error);
        } catch (IllegalCallerException error) {
            throw new IllegalStateException("Java denies pyboof native access. Run it with: "
                    + "--enable-native-access=ALL-UNNAMED, and on the module path add ,pyboof", error);
        }
        application = new ApplicationLoader(applicationLoader());
        hasTried = true;
        // JPype adds a shutdown hook as it starts, and the first call may well come from one.
        Jdk.acceptingShutdownHooks(() -> {
            run(bytes(python.executable()), bytes(MAIN));
            FAILURE.join();
        });
    }

    /** The context's loader sees the most classes, but is of use only if its pyboof is this one. */
    private static ClassLoader applicationLoader() {
        ClassLoader context = Thread.currentThread().getContextClassLoader();
        try {
            if (Class.forName(Embedding.class.getName(), false, context) == Embedding.class) {
                return context;
            }
        } catch (ClassNotFoundException elsewhere) {
            // As on a thread of the common pool, in an application that has a loader of its own.
        }
        return Embedding.class.getClassLoader();
    }

    /** Called by join.c, on the thread on which JPype is about to start. */
    static void admit(byte[] jpypesClassPath) {
        for (String entry : text(jpypesClassPath).split(File.pathSeparator)) {
            Jdk.appendToClassPath(entry);
        }
        Thread.currentThread().setContextClassLoader(application);
    }

    /** Makes Python see the application's classes, which under Spring Boot are not on the class path. */
    public static void adopt(ClassLoader jpypesLoader) {
        Jdk.setParent(jpypesLoader, application);
    }

    /** Called by Python with null once it serves calls, and by Python or join.c if it never will. */
    public static void finish(String failure) {
        FAILURE.complete(failure == null ? null : "Python failed to start in this process: " + failure);
    }

    private static byte[] bytes(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }

    private static String text(byte[] bytes) {
        return new String(bytes, StandardCharsets.UTF_8);
    }

    private static native void prefer(byte[] library);

    private static native byte[] open(byte[] libpython);

    private static native void run(byte[] executable, byte[] source);
}
