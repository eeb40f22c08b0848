package pyboof.internal.torch7;

import deepboof.io.torch7.ParseTorch7;
import deepboof.io.torch7.TorchType;
import deepboof.io.torch7.struct.TorchObject;
import deepboof.io.torch7.struct.TorchTensor;
import java.io.File;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * DeepBoof's parser, for the files that it would misread on its own.
 *
 * <p>It drops a tensor's strides, trusts every length, and knows neither tables that occur twice, nor cycles, nor old
 * headers, nor several element types. So each object's header is read ahead here, checked, and replayed to it in the
 * form that it knows.
 */
public final class Parser extends ParseTorch7 {
    private final Tokens tokens;
    private final Deque<Object> replay = new ArrayDeque<>();
    private final Set<Integer> seen = new HashSet<>();
    private final Map<Integer, int[]> strides = new HashMap<>();
    private boolean storageHoldsInts;
    private final TorchObject root;

    /** Throws an {@code IllegalArgumentException} that gives the cause if the content cannot be parsed. */
    public Parser(byte[] content, boolean isAscii) throws IOException {
        tokens = new Tokens(content, isAscii);
        List<TorchObject> objects;
        try {
            // DeepBoof opens a file, but reads only through the methods below.
            objects = parse(new File("/dev/null"));
        } catch (IOException | RuntimeException error) {
            throw new IllegalArgumentException(error.getMessage(), error);
        } catch (StackOverflowError error) {
            throw new IllegalArgumentException("its tables are nested too deeply", error);
        } finally {
            if (stream != null) {
                stream.close();
            }
        }
        // DeepBoof takes the end of the file for the end of the last object, and leaves out what was incomplete.
        if (objects.isEmpty()) {
            throw new IllegalArgumentException("it ends too soon");
        }
        root = objects.get(0);
    }

    public TorchObject root() {
        return root;
    }

    /** In elements. */
    public int[] stridesOf(TorchTensor tensor) {
        return strides.get(tensor.index);
    }

    @Override
    public TorchType readType() throws IOException {
        TorchType type = TorchType.valueToType(tokens.nextInt());
        return switch (type) {
            case TABLE, TORCH -> numbered(type);
            case RECUR_FUNCTION, LEGACY_RECUR_FUNCTION -> numbered(TorchType.RECUR_FUNCTION);
            case FUNCTION -> {
                replay.add(-1); // The oldest kind differs only in having no number.
                yield TorchType.RECUR_FUNCTION;
            }
            default -> type;
        };
    }

    private TorchType numbered(TorchType type) throws IOException {
        int index = tokens.nextInt();
        boolean isNew = seen.add(index);
        if (!isNew && !masterTable.containsKey(index)) {
            return TorchType.NIL; // A function, or an object that holds this one. No layer computes with either.
        }
        replay.add(index);
        if (!isNew) {
            return TorchType.TORCH; // DeepBoof looks a number up only for this type, though it keeps tables too.
        }
        if (type == TorchType.TORCH) {
            objectHeader(index);
        }
        return type;
    }

    private void objectHeader(int index) throws IOException {
        String first = tokens.nextString();
        boolean hasVersion = first.startsWith("V ");
        String name = (hasVersion ? tokens.nextString() : first)
                .replaceFirst("^torch\\.Cuda(?=Tensor|Storage)", "torch.Float")
                .replaceFirst("^torch\\.Cuda", "torch.");
        storageHoldsInts = name.equals("torch.IntStorage");
        replay.add(hasVersion ? first : "V 0");
        replay.add(storageHoldsInts ? "torch.LongStorage" : name);
        if (name.matches("torch\\..*Storage")) {
            replay.add((long) tokens.count(tokens.nextLong()));
        } else if (name.matches("torch\\..*Tensor")) {
            tensorHeader(index);
        }
    }

    private void tensorHeader(int index) throws IOException {
        int rank = tokens.count(tokens.nextInt());
        // DeepBoof assumes that an empty tensor has no storage, so it is told of one axis of length 0.
        int[] shape = rank == 0 ? new int[1] : ints(rank);
        int[] steps = rank == 0 ? new int[1] : ints(rank);
        strides.put(index, steps);
        replay.addAll(List.of(shape.length, shape, steps, (long) Math.toIntExact(tokens.nextLong())));
    }

    private int[] ints(int count) throws IOException {
        int[] values = new int[count];
        for (int i = 0; i < count; i++) {
            values[i] = Math.toIntExact(tokens.nextLong());
        }
        return values;
    }

    @Override
    public int[] readShape(int rank) {
        return (int[]) replay.remove();
    }

    @Override
    public int readS32() throws IOException {
        return replay.isEmpty() ? tokens.nextInt() : (Integer) replay.remove();
    }

    @Override
    public long readS64() {
        return (Long) replay.remove();
    }

    @Override
    public String readString() throws IOException {
        return replay.isEmpty() ? tokens.nextString() : (String) replay.remove();
    }

    @Override
    public boolean readBoolean() throws IOException {
        return tokens.nextInt() != 0;
    }

    @Override
    public double readDouble() throws IOException {
        return tokens.nextDouble();
    }

    @Override
    public float readFloat() throws IOException {
        return tokens.nextFloat();
    }

    @Override
    public int readU8() throws IOException {
        byte[] one = new byte[1];
        tokens.nextBytes(one);
        return Byte.toUnsignedInt(one[0]);
    }

    @Override
    public void readArrayDouble(int size, double[] storage) throws IOException {
        for (int i = 0; i < size; i++) {
            storage[i] = tokens.nextDouble();
        }
    }

    @Override
    public void readArrayFloat(int size, float[] storage) throws IOException {
        for (int i = 0; i < size; i++) {
            storage[i] = tokens.nextFloat();
        }
    }

    @Override
    public void readArrayLong(int size, long[] storage) throws IOException {
        for (int i = 0; i < size; i++) {
            storage[i] = storageHoldsInts ? tokens.nextInt() : tokens.nextLong();
        }
    }

    @Override
    public void readArrayByte(int size, byte[] storage) throws IOException {
        tokens.nextBytes(storage);
    }

    /** Skips the characters, which no layer computes with. */
    @Override
    public void readArrayChar(int size, char[] storage) throws IOException {
        tokens.nextBytes(new byte[size]);
    }
}
