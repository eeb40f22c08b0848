package pyboof.internal.pins;

import com.sun.jna.JNIEnv;
import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Platform;
import com.sun.jna.Pointer;
import com.sun.jna.SymbolProvider;
import com.sun.jna.ptr.PointerByReference;
import java.nio.ByteBuffer;
import java.util.Map;

/**
 * Calls the JVM's own JNI functions through JNA's direct mapping.
 *
 * <p>The array parameters are declared as Object, so that JNA passes the reference itself, where it
 * would copy a float[]. Each reference is used only within its call, so no global one is needed.
 */
final class JnaJni implements Jni {
    /** Where the JNI specification puts each function in a JNIEnv's table. */
    private static final Map<String, Integer> SLOTS = Map.of(
            "getPrimitiveArrayCritical", 222,
            "releasePrimitiveArrayCritical", 223,
            "newDirectByteBuffer", 229);
    /** The release mode for when there is no copy to write back. */
    private static final int JNI_ABORT = 2;

    static {
        Pointer table = functionTable();
        SymbolProvider symbols = (library, name, usual) -> SLOTS.containsKey(name)
                ? Pointer.nativeValue(table.getPointer((long) SLOTS.get(name) * Native.POINTER_SIZE))
                : usual.getSymbolAddress(library, name, null);
        Map<String, ?> options = Map.of(Library.OPTION_ALLOW_OBJECTS, true, Library.OPTION_SYMBOL_PROVIDER, symbols);
        Native.register(JnaJni.class, NativeLibrary.getInstance(Platform.C_LIBRARY_NAME, options));
    }

    /** A JNIEnv starts with the address of the table. JNA shows a JNIEnv only to C, so C has to read it. */
    private static Pointer functionTable() {
        PointerByReference table = new PointerByReference();
        Object[] arguments = {table, JNIEnv.CURRENT, (long) Native.POINTER_SIZE};
        NativeLibrary.getInstance(Platform.C_LIBRARY_NAME).getFunction("memcpy")
                .invoke(Pointer.class, arguments, Map.of(Library.OPTION_ALLOW_OBJECTS, true));
        return table.getValue();
    }

    private static native long getPrimitiveArrayCritical(JNIEnv env, Object array, long isCopy);

    private static native void releasePrimitiveArrayCritical(JNIEnv env, Object array, long address, int mode);

    private static native Object newDirectByteBuffer(JNIEnv env, long address, long capacity);

    @Override
    public long pin(Object array) {
        return getPrimitiveArrayCritical(JNIEnv.CURRENT, array, 0);
    }

    @Override
    public void unpin(Object array, long address) {
        releasePrimitiveArrayCritical(JNIEnv.CURRENT, array, address, JNI_ABORT);
    }

    @Override
    public ByteBuffer buffer(long address, int length) {
        return (ByteBuffer) newDirectByteBuffer(JNIEnv.CURRENT, address, length);
    }
}
