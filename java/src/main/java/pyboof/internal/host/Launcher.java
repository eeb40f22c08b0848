package pyboof.internal.host;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Optional;

/** Runs a Java program for {@code pyboof run}, as the {@code java} command would. */
public final class Launcher {
    private Launcher() {
    }

    /** Returns the exit code, once the program's last non-daemon thread has ended. */
    public static int run(String className, String[] arguments, ClassLoader loader) throws InterruptedException {
        Method main;
        try {
            main = Class.forName(className, false, loader).getMethod("main", String[].class);
            if (!Modifier.isStatic(main.getModifiers())) {
                throw new NoSuchMethodException();
            }
            main.setAccessible(true);
        } catch (ClassNotFoundException | LinkageError error) {
            System.err.println("pyboof run: cannot load " + className + ". Check --classpath. (" + error + ")");
            return 1;
        } catch (NoSuchMethodException error) {
            System.err.println("pyboof run: " + className + " has no public static void main(String[]).");
            return 1;
        }
        int[] code = {0};
        // A thread of its own leaves Python's main thread free to take Ctrl-C.
        Thread program = new Thread(() -> {
            try {
                main.invoke(null, (Object) arguments);
            } catch (ReflectiveOperationException | LinkageError error) {
                code[0] = 1;
                Thread self = Thread.currentThread();
                Throwable cause = error instanceof InvocationTargetException ? error.getCause() : error;
                self.getUncaughtExceptionHandler().uncaughtException(self, cause);
            }
        }, "main");
        program.setDaemon(false);
        program.setContextClassLoader(loader);
        program.start();
        // Python must outlive these threads, since they may call it.
        for (Optional<Thread> next = Optional.of(program); next.isPresent(); next = otherUserThread()) {
            next.get().join();
        }
        return code[0];
    }

    private static Optional<Thread> otherUserThread() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> !thread.isDaemon() && thread != Thread.currentThread())
                .findAny();
    }
}
