package pyboof.arrow;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.IntFunction;
import org.apache.arrow.flatbuf.Decimal;
import org.apache.arrow.flatbuf.Endianness;
import org.apache.arrow.flatbuf.KeyValue;
import org.apache.arrow.flatbuf.Schema;
import org.apache.arrow.flatbuf.Type;
import org.apache.arrow.flatbuf.Union;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import pyboof.internal.memory.Layout;

/**
 * A file's schema, decoded with bounded work. Its fields keep their storage types, so the result
 * does not depend on which extension types the program has registered.
 */
final class IpcSchema {
    // Flatbuffers may point at one table or string many times, so a few bytes can decode to any
    // amount. The decoded size is held to a multiple of the stored size, and to a fixed limit.
    private static final long MOST_BYTES = 256 << 20;
    private static final long MOST_GROWTH = 256;
    private static final int BYTES_PER_ENTRY = 256;
    private static final int MOST_UNION_MEMBERS = 128;

    private final List<Field> fields = new ArrayList<>();
    private final Set<Long> dictionaries = new HashSet<>();
    private final Map<String, String> metadata;
    private final ByteOrder order;
    private long bytesLeft;

    IpcSchema(Schema schema) {
        bytesLeft = Math.min(MOST_BYTES, MOST_GROWTH * schema.getByteBuffer().capacity());
        order = switch (schema.endianness()) {
            case Endianness.Little -> ByteOrder.LITTLE_ENDIAN;
            case Endianness.Big -> ByteOrder.BIG_ENDIAN;
            default -> throw IpcReader.damaged("its byte order is neither little-endian nor big-endian");
        };
        metadata = decode(schema.customMetadataLength(), schema::customMetadata);
        for (int i = 0; i < length(schema.fieldsLength()); i++) {
            fields.add(decode(schema.fields(i), 0));
        }
    }

    List<Field> fields() {
        return fields;
    }

    Map<String, String> metadata() {
        return metadata;
    }

    /** The byte order of values and offsets. Metadata is always little-endian. */
    ByteOrder order() {
        return order;
    }

    boolean hasDictionary(long id) {
        return dictionaries.contains(id);
    }

    private Field decode(org.apache.arrow.flatbuf.Field field, int depth) {
        if (depth >= Layout.MOST_AXES) {
            throw new IllegalArgumentException("its schema nests deeper than " + Layout.MOST_AXES + " or is damaged.");
        }
        // Arrow Java allocates an array of this length without checking it.
        if (field.typeType() == Type.Union && ((Union) field.type(new Union())).typeIdsLength() > MOST_UNION_MEMBERS) {
            throw IpcReader.damaged("a union has more than " + MOST_UNION_MEMBERS + " members");
        }
        String name = counted(field.name());
        // Arrow Java refuses decimal32 and decimal64. Such a column only has to be skipped, as bytes can be.
        int decimalBits = field.typeType() == Type.Decimal ? ((Decimal) field.type(new Decimal())).bitWidth() : 0;
        ArrowType type = decimalBits == Integer.SIZE || decimalBits == Long.SIZE
                ? new ArrowType.FixedSizeBinary(decimalBits / Byte.SIZE) : ArrowType.getTypeForField(field);
        if (type instanceof ArrowType.Timestamp timestamp) {
            counted(timestamp.getTimezone());
        }
        DictionaryEncoding dictionary = null;
        if (field.dictionary() != null) {
            dictionary = new DictionaryEncoding(field.dictionary().id(), false, null);
            dictionaries.add(dictionary.getId());
        }
        List<Field> children = new ArrayList<>();
        for (int i = 0; i < length(field.childrenLength()); i++) {
            children.add(decode(field.children(i), depth + 1));
        }
        Map<String, String> entries = decode(field.customMetadataLength(), field::customMetadata);
        return new Field(name, new FieldType(field.nullable(), type, dictionary, entries), children);
    }

    private Map<String, String> decode(int count, IntFunction<KeyValue> entries) {
        Map<String, String> decoded = new HashMap<>();
        for (int i = 0; i < length(count); i++) {
            KeyValue entry = entries.apply(i);
            String key = entry.key();
            ByteBuffer value = entry.valueAsByteBuffer();
            if (key == null || value == null) {
                throw IpcReader.damaged("an entry of its metadata lacks a key or a value");
            }
            // Some writers store binary values, which the accessor for strings would refuse.
            decoded.put(counted(key), counted(StandardCharsets.UTF_8.decode(value).toString()));
        }
        return decoded;
    }

    private static int length(int stored) {
        if (stored < 0) {
            throw IpcReader.damaged("its schema has a list of " + stored + " entries");
        }
        return stored;
    }

    private String counted(String text) {
        String present = Objects.requireNonNullElse(text, "");
        bytesLeft -= BYTES_PER_ENTRY + present.length();
        if (bytesLeft < 0) {
            throw IpcReader.damaged("its schema decodes to more than its size allows");
        }
        return present;
    }
}
