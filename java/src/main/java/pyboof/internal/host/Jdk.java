package pyboof.internal.host;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.jar.Attributes;
import pyboof.internal.access.Private;
import pyboof.internal.handoff.Native;

/** Every use of a part of the JDK that has no public API. Each is tested on Java 17 and 25. */
public final class Jdk {
    private static final MethodHandles.Lookup TRUSTED = Native.trustedLookup();
    private static final String HOOKS = "java.lang.ApplicationShutdownHooks";
    /** The application's hooks run from slot 1 of the JDK's ten, and slot 2 deletes files. */
    private static final int LAST_SHUTDOWN_SLOT = 9;

    private interface Access<T> {
        T run() throws Throwable;
    }

    private Jdk() {
    }

    private static <T> T access(Access<T> access) {
        try {
            return access.run();
        } catch (RuntimeException | Error error) {
            throw error;
        } catch (Throwable error) {
            throw new IllegalStateException("pyboof does not know the insides of Java " + Runtime.version()
                    + ". Use Java 17, 21 or 25.", error);
        }
    }

    private static Object field(Object owner, Class<?> declaring, String name) throws Throwable {
        return TRUSTED.unreflectGetter(declaring.getDeclaredField(name)).invoke(owner);
    }

    /** Adds a jar or folder to the end of the system class path, as an agent can. */
    public static void appendToClassPath(String entry) {
        ClassLoader system = ClassLoader.getSystemClassLoader();
        MethodType type = MethodType.methodType(void.class, String.class);
        access(() -> TRUSTED.findVirtual(system.getClass(), "appendToClassPathForInstrumentation", type)
                .invoke(system, entry));
    }

    /** The array under a heap buffer, which may be read-only or a view of a ByteBuffer, or null. */
    public static Object arrayUnder(Buffer buffer) {
        return access(() ->
                TRUSTED.findVirtual(Buffer.class, "base", MethodType.methodType(Object.class)).invoke(buffer));
    }

    /** How many bytes into its array a heap buffer starts, given another that wraps all of that array. */
    public static long distance(Buffer whole, Buffer part) {
        return access(() -> (Long) field(part, Buffer.class, "address") - (Long) field(whole, Buffer.class, "address"));
    }

    static void setParent(ClassLoader loader, ClassLoader parent) {
        access(() -> TRUSTED.findSetter(ClassLoader.class, "parent", ClassLoader.class).invoke(loader, parent));
    }

    /** Honours the Add-Opens and Add-Exports of a jar's manifest, as {@code java -jar} does. */
    static void openPackages(Attributes manifest) {
        MethodType type = MethodType.methodType(void.class, String.class, boolean.class);
        for (String name : new String[] {"Add-Exports", "Add-Opens"}) {
            if (manifest.getValue(name) != null) {
                access(() -> TRUSTED.findStatic(Class.forName("sun.launcher.LauncherHelper"), "addExportsOrOpens", type)
                        .invoke(manifest.getValue(name), "Add-Opens".equals(name)));
            }
        }
    }

    /** Runs an action at shutdown, once every shutdown hook has ended. */
    static void afterShutdownHooks(Runnable action) {
        MethodType type = MethodType.methodType(void.class, int.class, boolean.class, Runnable.class);
        access(() -> TRUSTED.findStatic(Class.forName("java.lang.Shutdown"), "add", type)
                .invoke(LAST_SHUTDOWN_SLOT, true, action));
    }

    /** Whether this thread is shutting the JVM down for System.exit or a signal, and not for DestroyJavaVM. */
    static boolean isInSystemExit() {
        return Arrays.stream(new Throwable().getStackTrace()).anyMatch(
                frame -> "java.lang.Shutdown".equals(frame.getClassName()) && "exit".equals(frame.getMethodName()));
    }

    /** Removes the shutdown hook whose task's class has a name that starts so, and returns it or null. */
    static Thread removeShutdownHook(String taskPrefix) {
        return access(() -> {
            Class<?> owner = Class.forName(HOOKS);
            synchronized (owner) {
                Map<?, ?> hooks = (Map<?, ?>) hooksGetter().invoke();
                for (Object hook : hooks == null ? Map.of().keySet() : hooks.keySet()) {
                    Object task = taskOf(hook);
                    if (task != null && task.getClass().getName().startsWith(taskPrefix)) {
                        return (Thread) hooks.remove(hook);
                    }
                }
            }
            return null;
        });
    }

    private static Object taskOf(Object thread) throws Throwable {
        if (Runtime.version().feature() < 19) {
            return field(thread, Thread.class, "target");
        }
        Object holder = field(thread, Thread.class, "holder");
        return holder == null ? null : field(holder, holder.getClass(), "task");
    }

    /** Runs an action that adds a shutdown hook. If shutdown has begun, the hook is ignored and not refused. */
    static void acceptingShutdownHooks(Runnable action) {
        access(() -> {
            Class<?> owner = Class.forName(HOOKS);
            MethodHandle setter = TRUSTED.findStaticSetter(owner, "hooks", IdentityHashMap.class);
            boolean isShuttingDown;
            synchronized (owner) {
                isShuttingDown = hooksGetter().invoke() == null;
                if (isShuttingDown) {
                    setter.invoke(new IdentityHashMap<>());
                }
            }
            try {
                action.run();
            } finally {
                if (isShuttingDown) {
                    setter.invoke((Object) null);
                }
            }
            return null;
        });
    }

    private static MethodHandle hooksGetter() throws ReflectiveOperationException {
        return TRUSTED.findStaticGetter(Class.forName(HOOKS), "hooks", IdentityHashMap.class);
    }

    /** The addresses of direct buffers, to be compared. Unlike the rest, this needs no native code. */
    public static final class Addresses {
        private static final boolean HAS_SEGMENTS = Runtime.version().feature() >= 22;
        /** False only on a Java before 22 that was started without this module. */
        public static final boolean ARE_KNOWN =
                HAS_SEGMENTS || ModuleLayer.boot().findModule("jdk.unsupported").isPresent();
        private static final MethodHandle ADDRESS = ARE_KNOWN ? reader() : null;

        private Addresses() {
        }

        private static MethodHandle reader() {
            try {
                MethodHandle reader = HAS_SEGMENTS ? throughSegment() : throughUnsafe();
                return reader.asType(MethodType.methodType(long.class, ByteBuffer.class));
            } catch (ReflectiveOperationException error) {
                throw new LinkageError(error.toString(), error);
            }
        }

        private static MethodHandle throughSegment() throws ReflectiveOperationException {
            Class<?> segment = Class.forName("java.lang.foreign.MemorySegment");
            MethodHandles.Lookup lookup = MethodHandles.publicLookup();
            return MethodHandles.filterReturnValue(lookup.unreflect(segment.getMethod("ofBuffer", Buffer.class)),
                    lookup.unreflect(segment.getMethod("address")));
        }

        private static MethodHandle throughUnsafe() throws ReflectiveOperationException {
            Class<?> type = Class.forName("sun.misc.Unsafe");
            Field instance = type.getDeclaredField("theUnsafe");
            instance.setAccessible(true);
            Object unsafe = instance.get(null);
            Object offset = type.getMethod("objectFieldOffset", Field.class)
                    .invoke(unsafe, Buffer.class.getDeclaredField("address"));
            MethodHandle getLong = MethodHandles.publicLookup()
                    .unreflect(type.getMethod("getLong", Object.class, long.class));
            return MethodHandles.insertArguments(getLong.bindTo(unsafe), 1, offset);
        }

        /** Where a buffer whose position is 0 begins. */
        public static long of(ByteBuffer direct) {
            try {
                return (long) ADDRESS.invokeExact(direct);
            } catch (Throwable thrown) {
                throw Private.unchecked(thrown);
            }
        }
    }
}
