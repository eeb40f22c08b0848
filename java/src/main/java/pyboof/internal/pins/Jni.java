package pyboof.internal.pins;

import java.nio.ByteBuffer;

/** The three JNI functions that pinning takes. Only {@link JnaJni} mentions JNA, which is optional. */
interface Jni {
    /** Keeps a primitive array in place until {@link #unpin}, and gives the address of its first element. */
    long pin(Object array);

    /** Ends one pin. Any thread may. */
    void unpin(Object array, long address);

    /** A direct buffer on memory that it does not own. */
    ByteBuffer buffer(long address, int length);
}
