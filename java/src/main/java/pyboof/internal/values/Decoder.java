package pyboof.internal.values;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;

/**
 * Decodes a result into Java's own classes. {@link Tag} describes the format. The bytes may come from a faulty worker.
 * Damaged ones cause some RuntimeException, and no count is believed that the bytes do not bear out.
 */
public final class Decoder {
    /** The content of a tag lies a few levels below the deepest value. Each set adds a level too. */
    private static final int MOST_DEPTH = 2 * Tag.MOST_DEPTH + 8;
    private static final int MOST_RESERVED = 4096;

    private final ByteBuffer in;
    private final Object[] sides;
    private int depth;

    /** Stands for something that cannot have the declared type. {@link Conversion} reports it, with its place. */
    record Unfit(String description) {
    }

    private Decoder(byte[] bytes, Object[] sides) {
        in = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
        this.sides = sides;
    }

    public static Object decode(byte[] bytes, Object[] sides) {
        Decoder decoder = new Decoder(bytes, sides);
        Object value = decoder.read();
        if (decoder.in.hasRemaining()) {
            throw new IllegalArgumentException("there are bytes after the value.");
        }
        return value;
    }

    private Object read() {
        if (++depth > MOST_DEPTH) {
            throw new IllegalArgumentException("the value is nested too deeply.");
        }
        byte tag = in.get();
        Object value = switch (tag) {
            case Tag.NONE -> null;
            case Tag.FALSE, Tag.TRUE -> tag == Tag.TRUE;
            case Tag.INTEGER -> in.getLong();
            case Tag.REAL -> in.getDouble();
            case Tag.UTF8 -> text();
            case Tag.UTF16 -> run().asCharBuffer().toString();
            case Tag.BYTES -> bytes();
            case Tag.LIST -> list();
            case Tag.MAP -> map();
            case Tag.SIDE -> sides[in.getInt()];
            case Tag.ARRAY -> array();
            default -> tagged(tag, read());
        };
        depth--;
        return value;
    }

    private static Object tagged(byte tag, Object content) {
        return switch (tag) {
            case Tag.SET -> new LinkedHashSet<>((List<?>) content);
            case Tag.BIG_INTEGER -> new BigInteger((byte[]) content);
            case Tag.DECIMAL -> new BigDecimal((String) content);
            case Tag.UUID -> UUID.fromString((String) content);
            case Tag.PATH -> Path.of((String) content);
            case Tag.DATE -> LocalDate.ofEpochDay((Long) content);
            case Tag.LOCAL_TIME -> LocalDateTime.ofInstant(Instant.EPOCH.plus(duration(content)), ZoneOffset.UTC);
            case Tag.INSTANT -> Instant.EPOCH.plus(duration(content));
            case Tag.DURATION -> duration(content);
            case Tag.MISFIT -> new Unfit((String) content);
            default -> throw new IllegalStateException("Python sent the unknown tag " + tag + ".");
        };
    }

    private static Duration duration(Object parts) {
        return Duration.ofSeconds((Long) ((List<?>) parts).get(0), (Long) ((List<?>) parts).get(1));
    }

    private int count() {
        return Objects.checkIndex(in.getInt(), in.remaining() + 1);
    }

    private ByteBuffer run() {
        int count = count();
        ByteBuffer run = in.slice(in.position(), count).order(ByteOrder.LITTLE_ENDIAN);
        in.position(in.position() + count);
        return run;
    }

    private String text() {
        int count = count();
        in.position(in.position() + count);
        return new String(in.array(), in.position() - count, count, StandardCharsets.UTF_8);
    }

    private byte[] bytes() {
        byte[] bytes = new byte[count()];
        in.get(bytes);
        return bytes;
    }

    private List<Object> list() {
        int count = count();
        List<Object> list = new ArrayList<>(Math.min(count, MOST_RESERVED));
        for (int i = 0; i < count; i++) {
            list.add(read());
        }
        return list;
    }

    private Map<Object, Object> map() {
        int count = count();
        Map<Object, Object> map = new LinkedHashMap<>(Math.min(count + count / 2, MOST_RESERVED));
        for (int i = 0; i < count; i++) {
            Object key = read();
            map.put(key, read());
            if (map.size() <= i) {
                throw new ClassCastException("two keys of a dict from Python are both " + key + " in Java. Use keys "
                        + "that differ there too.");
            }
        }
        return map;
    }

    private Object array() {
        in.position(in.position() + 1 + Integer.BYTES); // The list of three.
        Class<?> primitive = Grids.named((String) read());
        int[] shape = ((List<?>) read()).stream().mapToInt(length -> Math.toIntExact((Long) length)).toArray();
        in.get();
        return Grids.get(primitive, shape, run());
    }
}
