package pyboof.internal.pins;

import java.nio.ByteBuffer;

/** The three JNI functions that pinning takes. Only {@link JnaJni} mentions JNA, which is optional. */
interface Jni {
    /** Keeps a primitive array in place until {@link #unpin}, and gives the address of its first element. */
    long pin(Object array);

    /** Ends one pin. Any thread may. */
    void unpin(Object array, long address);

    /**
     * Where an array is now. A collector that cannot pin stops collecting between these two calls, so this thread
     * would hang if it allocated anything there.
     */
    default long addressOf(Object array) {
        long address = pin(array);
        unpin(array, address);
        return address;
    }

    /** A direct buffer on memory that it does not own. */
    ByteBuffer buffer(long address, int length);
}
