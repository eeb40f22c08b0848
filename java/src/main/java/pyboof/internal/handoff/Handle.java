package pyboof.internal.handoff;

import deepboof.Tensor;
import java.lang.ref.Reference;
import java.util.concurrent.locks.LockSupport;
import pyboof.ArrowTensor;
import pyboof.PythonException;
import pyboof.internal.values.Decoder;
import pyboof.internal.values.Encoder;

/** A Python object, which stays alive for as long as this does. calls.c is the other end of {@link #call}. */
public final class Handle {
    private final long address;

    /** Takes over the reference that Python made with {@code new_handle}. */
    public Handle(long address) {
        this.address = address;
        PythonReferences.claim(-address, null).heldBy(this);
    }

    /** A Java object that is to reach Python as it is, although it could have been converted. */
    public record Unconverted(Object object) {
    }

    private static boolean isTensor(Object argument) {
        return argument instanceof Tensor<?> || argument instanceof ArrowTensor;
    }

    /**
     * Calls the object on this thread.
     *
     * @param request what to pass
     * @param form the form from pyboof/_values/forms.py that the result is to have, or null for that of Python.call
     * @param token what {@link Native#strike} is to know the call by, or 0
     * @param beforeCopying run first, if an argument is a tensor that this JVM cannot share
     */
    public Object call(Request request, Handle form, long token, Runnable beforeCopying) {
        Parcel[] parcels = new Parcel[request.sides().length];
        boolean needsCopies = false;
        for (int i = 0; i < parcels.length; i++) {
            parcels[i] = pack(request.sides()[i]);
            needsCopies |= Outgoing.needsCopy(parcels[i]);
        }
        try {
            if (!needsCopies) {
                return call(parcels, request, form, token);
            }
            beforeCopying.run();
            try (ArgumentCopies copies = new ArgumentCopies()) {
                copies.substitute(parcels);
                return call(parcels, request, form, token);
            }
        } finally {
            // Python has only their addresses.
            Reference.reachabilityFence(this);
            Reference.reachabilityFence(request);
            Reference.reachabilityFence(form);
        }
    }

    private Object call(Parcel[] parcels, Request request, Handle form, long token) {
        int wordCount = 0;
        for (Parcel parcel : parcels) {
            wordCount += parcel.words().length;
        }
        long[] words = new long[Math.max(wordCount, Parcel.VALUE + 1)];
        Object[] objects = new Object[parcels.length];
        for (int i = 0, at = 0; i < parcels.length; at += parcels[i++].words().length) {
            System.arraycopy(parcels[i].words(), 0, words, at, parcels[i].words().length);
            objects[i] = parcels[i].object();
        }
        Object answer = Native.call(address, words, wordCount, objects, request.originals(), objects.length,
                request.encoded(), form == null ? 0 : form.address, token);
        return unpack(words, answer, request.originals());
    }

    private static Parcel pack(Object value) {
        if (isTensor(value)) {
            Parcel parcel = Outgoing.describe(value);
            if (parcel == null) {
                return Parcel.plain(Parcel.OBJECT, 0, value);
            }
            return parcel.kind() == Parcel.UNSHARED ? Parcel.plain(Parcel.INVALID, 0, parcel.object()) : parcel;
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
        if (value instanceof Encoder.SharedArray shared) {
            return Outgoing.describe(shared.array());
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
            case Parcel.ENCODED -> object instanceof Object[] all ? Decoder.decode((byte[]) all[all.length - 1], all)
                    : Decoder.decode((byte[]) object, null);
            case Parcel.ARGUMENT -> originals[(int) value];
            case Parcel.INVALID -> throw object instanceof RuntimeException error ? error
                    : new PythonException("Python raised an exception, and had no memory or stack left to say which.");
            case Parcel.NO_STACK ->
                    throw new StackOverflowError("this thread has too little stack to run Python. Give it 8 MiB.");
            case Parcel.NO_MEMORY -> throw new OutOfMemoryError("the heap has no room for what Python gave.");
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
