package pyboof.internal.handoff;

import deepboof.Tensor;
import java.lang.ref.Reference;
import java.util.concurrent.locks.LockSupport;
import pyboof.ArrowTensor;
import pyboof.PythonException;

/** A Python object, which stays alive for as long as this does. calls.c is the other end of {@link #call}. */
public final class Handle {
    /** The stack that Python code counts on. */
    public static final long STACK_BYTES = 8 << 20;

    private final long address;

    /** Takes over the reference that Python made with {@code new_handle}. */
    public Handle(long address) {
        this.address = address;
        new Releases.Claim(-address).heldBy(this);
    }

    /** A Java object that is to reach Python as it is, although it could have been converted. */
    public record Unconverted(Object object) {
    }

    /** Whether an argument is a tensor that Python can only copy. */
    public static boolean needsCopy(Object argument) {
        Parcel parcel = isTensor(argument) ? Outgoing.describe(argument) : null;
        return parcel != null && parcel.kind() == Parcel.UNSHARED;
    }

    private static boolean isTensor(Object argument) {
        return argument instanceof Tensor<?> || argument instanceof ArrowTensor;
    }

    /**
     * Calls the object on this thread.
     *
     * @param arguments the arguments, in which Python's own objects are Handles
     * @param originals what to return in place of each argument, if Python returns that very one
     * @param ifUnshared returned, with no call made, if an argument is a tensor that cannot be shared
     */
    public Object call(Object[] arguments, Object[] originals, Object ifUnshared) {
        Parcel[] parcels = new Parcel[arguments.length];
        int wordCount = 0;
        for (int i = 0; i < parcels.length; i++) {
            parcels[i] = pack(arguments[i]);
            if (parcels[i].kind() == Parcel.UNSHARED) {
                return ifUnshared;
            }
            wordCount += parcels[i].words().length;
        }
        long[] words = new long[Math.max(wordCount, Parcel.VALUE + 1)];
        Object[] objects = new Object[parcels.length];
        for (int i = 0, at = 0; i < parcels.length; at += parcels[i++].words().length) {
            System.arraycopy(parcels[i].words(), 0, words, at, parcels[i].words().length);
            objects[i] = parcels[i].object();
        }
        try {
            return unpack(words, Native.call(address, words, wordCount, objects, originals, objects.length), originals);
        } finally {
            // Python has only their addresses.
            Reference.reachabilityFence(this);
            Reference.reachabilityFence(arguments);
        }
    }

    private static Parcel pack(Object value) {
        if (isTensor(value)) {
            Parcel parcel = Outgoing.describe(value);
            return parcel == null ? Parcel.plain(Parcel.OBJECT, 0, value) : parcel;
        }
        if (value == null) {
            return Parcel.plain(Parcel.NONE, 0, null);
        }
        if (value instanceof Integer || value instanceof Long || value instanceof Short || value instanceof Byte) {
            return Parcel.plain(Parcel.INTEGER, ((Number) value).longValue(), null);
        }
        if (value instanceof Double || value instanceof Float) {
            return Parcel.plain(Parcel.REAL, Double.doubleToRawLongBits(((Number) value).doubleValue()), null);
        }
        if (value instanceof Boolean flag) {
            return Parcel.plain(Parcel.BOOLEAN, flag ? 1 : 0, null);
        }
        if (value instanceof String || value instanceof Character) {
            return Parcel.plain(Parcel.TEXT, 0, value.toString());
        }
        if (value instanceof Handle handle) {
            return Parcel.plain(Parcel.HANDLE, handle.address, null);
        }
        return Parcel.plain(Parcel.OBJECT, 0, value instanceof Unconverted kept ? kept.object() : value);
    }

    private static Object unpack(long[] words, Object object, Object[] originals) {
        long value = words[Parcel.VALUE];
        return switch ((int) words[Parcel.KIND]) {
            case Parcel.BOOLEAN -> value != 0;
            case Parcel.INTEGER -> value;
            case Parcel.REAL -> Double.longBitsToDouble(value);
            case Parcel.ARGUMENT -> originals[(int) value];
            case Parcel.INVALID -> throw object instanceof RuntimeException error ? error
                    : new PythonException("Python raised an exception, and had no memory or stack left to say which.");
            case Parcel.NO_STACK ->
                    throw new StackOverflowError("this thread has too little stack left to run Python.");
            case Parcel.NO_PYTHON -> throw afterExit();
            default -> object;
        };
    }

    /** A daemon thread just stops, as it would at any exit, rather than die with a stack trace. */
    private static IllegalStateException afterExit() {
        while (Thread.currentThread().isDaemon()) {
            Thread.interrupted();
            LockSupport.park();
        }
        return new IllegalStateException("Python has shut down, and cannot be restarted in this process.");
    }
}
