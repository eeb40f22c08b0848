package pyboof.internal.host;

import java.io.IOException;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.jar.Attributes;
import java.util.jar.JarFile;

/** Runs a Java program for {@code pyboof run}, as the {@code java} command would. */
public final class Launcher {
    private Launcher() {
    }

    /** The class that a jar's manifest names. This also opens the packages that the manifest asks for. */
    public static String mainClassOf(String jar) throws IOException {
        try (JarFile file = new JarFile(jar)) {
            Attributes manifest =
                    file.getManifest() == null ? new Attributes() : file.getManifest().getMainAttributes();
            String name = manifest.getValue(Attributes.Name.MAIN_CLASS);
            if (name == null) {
                throw new IOException("its manifest has no Main-Class. Use --classpath, and name the class.");
            }
            Jdk.openPackages(manifest);
            return name.strip();
        }
    }

    /** Returns the exit code, once the program's last non-daemon thread has ended. */
    public static int run(String className, String[] arguments, ClassLoader loader) throws InterruptedException {
        Class<?> mainClass;
        Method main;
        try {
            mainClass = Class.forName(className, false, loader);
            main = mainOf(mainClass);
            main.setAccessible(true);
        } catch (ClassNotFoundException | LinkageError error) {
            String fix = className.matches(".*\\.(jar|java|class)")
                    ? "Give the name of a compiled class, or -jar and a jar." : "Check --classpath.";
            System.err.println("pyboof run: cannot load " + className + ". " + fix + " (" + error + ")");
            return 1;
        } catch (NoSuchMethodException error) {
            System.err.println("pyboof run: " + className + " has no public static void main(String[]).");
            return 1;
        }
        int[] code = {0};
        // On a thread of its own, the program's stack size, uncaught exceptions and end are Java's.
        Thread program = new Thread(() -> {
            try {
                Object receiver = Modifier.isStatic(main.getModifiers()) ? null : instanceOf(mainClass);
                main.invoke(receiver, main.getParameterCount() == 0 ? new Object[0] : new Object[] {arguments});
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

    /** From Java 25, main need not be public or static, and need not have a parameter. */
    private static Method mainOf(Class<?> type) throws NoSuchMethodException {
        if (Runtime.version().feature() < 25) {
            Method main = type.getMethod("main", String[].class);
            if (!Modifier.isStatic(main.getModifiers())) {
                throw new NoSuchMethodException();
            }
            return main;
        }
        List<Method> methods = new ArrayList<>();
        for (Class<?> owner = type; owner != null; owner = owner.getSuperclass()) {
            methods.addAll(List.of(owner.getDeclaredMethods()));
        }
        methods.addAll(List.of(type.getMethods())); // For an interface's default methods.
        return methods.stream()
                .filter(method -> "main".equals(method.getName()) && method.getReturnType() == void.class)
                .filter(method -> !Modifier.isPrivate(method.getModifiers()))
                .filter(method -> method.getParameterCount() == 0
                        || List.of(method.getParameterTypes()).equals(List.of(String[].class)))
                .min(Comparator.comparing(method -> -method.getParameterCount()))
                .orElseThrow(NoSuchMethodException::new);
    }

    private static Object instanceOf(Class<?> type) throws ReflectiveOperationException {
        Constructor<?> constructor = type.getDeclaredConstructor();
        constructor.setAccessible(true);
        return constructor.newInstance();
    }

    private static Optional<Thread> otherUserThread() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> !thread.isDaemon() && thread != Thread.currentThread())
                .findAny();
    }
}
