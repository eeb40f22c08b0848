package pyboof.internal.values;

import java.lang.reflect.Array;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Function;

/** Encodes the arguments of one call by value. {@link Tag} describes the format. */
public final class Encoder {
    private static final int MOST_BYTES = Integer.MAX_VALUE - 16;

    private final List<Object> sides = new ArrayList<>();
    private final List<Records> records = new ArrayList<>();
    private ByteBuffer out = ByteBuffer.allocate(256).order(ByteOrder.LITTLE_ENDIAN);
    private final Function<Object, List<Object>> partials;

    public Encoder() {
        this(value -> null);
    }

    /** For a function that has keywords bound, {@code partials} gives the content of its tag, and otherwise null. */
    public Encoder(Function<Object, List<Object>> partials) {
        this.partials = partials;
    }

    /** The bytes of a list of values that has no sides. */
    public static byte[] plain(Object... values) {
        return new Encoder().arguments(values, null);
    }

    /** A side that is a primitive array, whose elements Python is to see. */
    public record SharedArray(Object array) {
    }

    /** A side that is a VectorSchemaRoot or an ArrowReader. */
    public record Table(Object table) {
    }

    /** For the arguments that are declared as functions, {@code declared} says what each takes. It may be null. */
    public byte[] arguments(Object[] arguments, Lambda.Signature[] declared) {
        counted(Tag.LIST, arguments.length);
        for (int i = 0; i < arguments.length; i++) {
            if (declared != null && i < declared.length && declared[i] != null && declared[i].takes(arguments[i])) {
                side(Tag.LAMBDA, Lambda.of(arguments[i], declared[i]));
            } else {
                write(arguments[i], 0);
            }
        }
        return Arrays.copyOf(out.array(), out.position());
    }

    /** What is to travel beside the bytes. */
    public Object[] sides() {
        return sides.toArray();
    }

    private void write(Object value, int depth) {
        if (value instanceof String text) {
            text(text);
        } else if (value instanceof Double || value instanceof Float) {
            room(9).put(Tag.REAL).putDouble(((Number) value).doubleValue());
        } else if (value instanceof Integer || value instanceof Long || value instanceof Short
                || value instanceof Byte) {
            room(9).put(Tag.INTEGER).putLong(((Number) value).longValue());
        } else if (value instanceof Boolean flag) {
            room(1).put(flag ? Tag.TRUE : Tag.FALSE);
        } else if (value == null) {
            room(1).put(Tag.NONE);
        } else if (depth >= Tag.MOST_DEPTH) {
            throw new IllegalArgumentException("an argument contains itself, or is nested more than " + Tag.MOST_DEPTH
                    + " deep, at a " + value.getClass().getName() + ". Pass a flatter one.");
        } else if (value instanceof Record) {
            record(value, depth + 1);
        } else if (value instanceof Collection<?> items && !isChannel(items)) {
            if (value instanceof Set<?>) {
                room(1).put(Tag.SET);
            }
            // One reading of it, so that the count is right even for a concurrent collection.
            list(items.toArray(), depth + 1);
        } else if (value instanceof Map<?, ?> map) {
            map(map, depth + 1);
        } else if (value.getClass().isArray()) {
            array(value, depth + 1);
        } else {
            other(value, depth + 1);
        }
    }

    /** Such a queue is passed so that Python can take from it or add to it, which a copy would defeat. */
    private static boolean isChannel(Collection<?> items) {
        return items instanceof BlockingQueue<?> || items instanceof ConcurrentLinkedQueue<?>
                || items instanceof ConcurrentLinkedDeque<?>;
    }

    private void other(Object value, int depth) {
        if (value instanceof Enum<?> constant) {
            text(constant.name());
        } else if (value instanceof Character) {
            text(value.toString());
        } else if (value instanceof Optional<?> optional) {
            write(optional.orElse(null), depth);
        } else if (value instanceof OptionalInt optional) {
            write(optional.isPresent() ? optional.getAsInt() : null, depth);
        } else if (value instanceof OptionalLong optional) {
            write(optional.isPresent() ? optional.getAsLong() : null, depth);
        } else if (value instanceof OptionalDouble optional) {
            write(optional.isPresent() ? optional.getAsDouble() : null, depth);
        } else if (value instanceof BigInteger number) {
            tagged(Tag.BIG_INTEGER, number.toByteArray());
        } else if (value instanceof BigDecimal) {
            tagged(Tag.DECIMAL, value.toString());
        } else if (value instanceof UUID) {
            tagged(Tag.UUID, value.toString());
        } else if (value instanceof Path path) {
            if (path.getFileSystem() != FileSystems.getDefault()) {
                throw new IllegalArgumentException(path.toUri() + " is not on this machine's file system, so Python "
                        + "could not open it. Pass its bytes, or copy it to a file.");
            }
            tagged(Tag.PATH, path.toString());
        } else if (value instanceof LocalDate date) {
            tagged(Tag.DATE, date.toEpochDay());
        } else if (value instanceof LocalDateTime time) {
            tagged(Tag.LOCAL_TIME, List.of(time.toEpochSecond(ZoneOffset.UTC), time.getNano()));
        } else if (value instanceof Instant time) {
            tagged(Tag.INSTANT, List.of(time.getEpochSecond(), time.getNano()));
        } else if (value instanceof Duration time) {
            tagged(Tag.DURATION, List.of(time.getSeconds(), time.getNano()));
        } else if (Tables.isTable(value.getClass())) {
            side(Tag.TABLE, new Table(value));
        } else if (partials.apply(value) != null) {
            room(1).put(Tag.PARTIAL);
            write(partials.apply(value), depth);
        } else {
            Lambda lambda = Lambda.of(value, null);
            side(lambda == null ? Tag.SIDE : Tag.LAMBDA, lambda == null ? value : lambda);
        }
    }

    private void text(String text) {
        for (int i = 0; i < text.length(); i++) {
            if (Character.isSurrogate(text.charAt(i))) {
                room(5 + 2L * text.length()).put(Tag.UTF16).putInt(2 * text.length());
                text.chars().forEach(unit -> out.putChar((char) unit));
                return;
            }
        }
        bytes(Tag.UTF8, text.getBytes(StandardCharsets.UTF_8));
    }

    private void bytes(byte tag, byte[] bytes) {
        room(5L + bytes.length).put(tag).putInt(bytes.length).put(bytes);
    }

    private void list(Object[] items, int depth) {
        counted(Tag.LIST, items.length);
        for (Object item : items) {
            write(item, depth);
        }
    }

    private void map(Map<?, ?> map, int depth) {
        Object[] entries = map.entrySet().toArray(); // Under its lock, if it has one.
        counted(Tag.MAP, entries.length);
        for (Object entry : entries) {
            write(((Map.Entry<?, ?>) entry).getKey(), depth);
            write(((Map.Entry<?, ?>) entry).getValue(), depth);
        }
    }

    private void record(Object value, int depth) {
        Records kind = Records.of(value.getClass());
        int number = records.indexOf(kind);
        counted(Tag.RECORD, number < 0 ? records.size() : number);
        if (number < 0) {
            records.add(kind);
            list(kind.names, 0);
        }
        for (int i = 0; i < kind.names.length; i++) {
            write(kind.component(value, i), depth);
        }
    }

    private void array(Object array, int depth) {
        if (array instanceof byte[] bytes) {
            bytes(Tag.BYTES, bytes);
        } else if (!(array instanceof Object[] items)) {
            side(Tag.SHARED_ARRAY, new SharedArray(array));
        } else if (Grids.isGrid(array.getClass())) {
            grid(array);
        } else {
            list(items, depth);
        }
    }

    /** An array of arrays of a primitive, or one of its rows, as a copy. */
    private void grid(Object array) {
        List<Integer> shape = array == null ? null : Grids.shapeOf(array);
        if (shape != null) {
            Class<?> primitive = Grids.primitiveOf(array.getClass());
            room(1).put(Tag.ARRAY);
            counted(Tag.LIST, 3);
            text(primitive.getName());
            write(shape, 0);
            long bytes = Grids.bytesOf(primitive, shape);
            room(5 + bytes).put(Tag.BYTES).putInt((int) bytes);
            Grids.put(array, out);
        } else if (array == null) {
            write(null, 0);
        } else {
            counted(Tag.LIST, Array.getLength(array));
            for (Object row : (Object[]) array) {
                grid(row);
            }
        }
    }

    private void tagged(byte tag, Object content) {
        room(1).put(tag);
        write(content, 0);
    }

    private void side(byte tag, Object side) {
        if (tag != Tag.SIDE) {
            room(1).put(tag);
        }
        counted(Tag.SIDE, sides.size());
        sides.add(side);
    }

    private void counted(byte tag, int count) {
        room(5).put(tag).putInt(count);
    }

    private ByteBuffer room(long bytes) {
        if (bytes > out.remaining()) {
            if (bytes > MOST_BYTES - out.position()) {
                throw new IllegalArgumentException("the arguments have over 2 GiB of plain data. Pass a tensor or an "
                        + "Arrow table, which are not copied.");
            }
            int size = (int) Math.min(MOST_BYTES, Math.max(out.position() + bytes + 64, 2L * out.capacity()));
            out = ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN).put(out.flip());
        }
        return out;
    }
}
