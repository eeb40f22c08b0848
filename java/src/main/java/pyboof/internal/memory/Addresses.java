package pyboof.internal.memory;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import pyboof.internal.access.Private;

/** The addresses of direct buffers, without native code. They are only compared, and never followed. */
public final class Addresses {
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

    /** The address of one byte of some memory. */
    public static long of(Memory memory, long position) {
        try {
            return (long) ADDRESS.invokeExact(memory.slice(position, 0));
        } catch (Throwable thrown) {
            throw Private.unchecked(thrown);
        }
    }
}
