package pyboof.internal.handoff;

import java.lang.invoke.MethodHandles;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import pyboof.internal.pacing.Resident;
import pyboof.internal.pins.Machine;
import pyboof.internal.pins.RegionCounts;

/** The methods of Python's extension module {@code pyboof._jvm.native._native}, which Java loads too. */
public final class Native {
    private static boolean isLoaded;

    private Native() {
    }

    public static synchronized void load(String path) {
        if (isLoaded) {
            return;
        }
        System.load(path);
        Machine machine = Machine.current();
        if (!countPins(RegionCounts.SHARED, machine.heapBytes(), machine.regionBytes(), machine.regionCap(),
                machine.canPin())) {
            throw new OutOfMemoryError("there is no room to count pins.");
        }
        reportResidentTo(Resident.class);
        keepReserveIn(Reserve.class);
        isLoaded = true;
    }

    private static native boolean countPins(ByteBuffer totals, long heapBytes, long regionBytes, long regionCap,
            boolean canPin);

    private static native void reportResidentTo(Class<Resident> resident);

    private static native void keepReserveIn(Class<Reserve> reserve);

    /** Adds to the parcel that waits on this thread. */
    static native void put(Object object, long[] words, int count);

    /** Takes the object of the parcel that waits on this thread and, unless they are null, its words. */
    static native Object take(long[] words);

    static native long address(Buffer direct);

    /** A direct buffer on memory that the caller keeps valid. */
    static native ByteBuffer window(long address, int length);

    /** The address of a new {@link Block} that only Java holds, or 0 if there is no memory. */
    static native long newBlock(long bytes);

    /** Copies a range of an array of this element type to two blocks' data, or to one if the other is 0. */
    static native void copyTwice(Object array, int typeOrdinal, int start, int length, long one, long other);

    /** Copies each element in which {@code now} differs from {@code before} to both that and {@code work}. */
    static native void takeChanges(long now, long before, long work, long bytes, int width);

    static native void dropBlock(long address);

    static native void release(long[] handles, int count);

    /** Calls a Python object. The kind and value of the answer replace the first two words. */
    static native Object call(long function, long[] words, int wordCount, Object[] objects, Object[] originals,
            int count, byte[] encoded, long form, long token);

    /** Has an exception raised inside the call with this token. False if that is not running, or must not be now. */
    public static native boolean strike(long token);

    /** Has the calls of JPype's proxy class go through the native module, to JPype's function at this address. */
    public static native void adoptProxies(Class<?> proxy, long address);

    /** Closes the gate between Python and the JVM, for good. */
    public static native void close();

    /** Leaves Python as it is: no Java thread enters it again, and no native destructor runs at exit. */
    public static native void abandon();

    /** Has Ctrl-C end the waits of this thread, which is Python's main one, through an Interrupter. */
    public static native void watchCtrlC(Object interrupter);

    public static native MethodHandles.Lookup trustedLookup();
}
