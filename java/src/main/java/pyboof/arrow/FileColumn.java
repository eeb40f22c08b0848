package pyboof.arrow;

import java.io.IOException;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.arrow.flatbuf.FieldNode;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.ArrowType.ExtensionType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;

/**
 * Finds one column's elements in each record batch, and checks that they make a tensor: no nulls,
 * and one length for all the lists at each depth. Such lists are as good as fixed-size ones.
 */
final class FileColumn {
    /** Hugging Face's Array2D to Array5D are plain nested lists under another name. */
    private static final Pattern HUGGING_FACE = Pattern.compile("datasets\\.features\\..*Array\\dDExtensionType");
    /** What decoding puts in place of bytes that are not UTF-8. */
    private static final char NOT_UTF_8 = '\uFFFD';
    private static final int UNKNOWN = -1;

    /**
     * One record batch's part of the column.
     *
     * @param values the buffer that holds its elements
     * @param first how many elements of the buffer lie before its own
     * @param rows how many rows it has
     */
    record Extent(BodyBuffer values, long first, long rows) {
    }

    /** The items that a batch's rows use at one depth of the lists. */
    private record Range(long first, long count) {
        long end() {
            return Math.addExact(first, count);
        }
    }

    private final IpcSchema schema;
    private final int position;
    /** The column's field, its child and so on, down to the elements. */
    private final List<Field> levels;
    /** The length of the lists at each depth. */
    private final int[] lengths;
    private Column column;
    private long rowsBefore;
    private long rows;

    FileColumn(IpcSchema schema, int position) {
        this.schema = schema;
        this.position = position;
        levels = levels(schema.fields().get(position));
        lengths = declaredLengths(levels);
        levels.forEach(level -> requireWholeExtension(level.getMetadata()));
    }

    /** A garbled key would lose the shape or the permutation in silence. */
    private static void requireWholeExtension(Map<String, String> metadata) {
        String text = metadata.get(ExtensionType.EXTENSION_METADATA_KEY_METADATA);
        boolean named = metadata.containsKey(ExtensionType.EXTENSION_METADATA_KEY_NAME);
        if (text != null && (!named || text.indexOf(NOT_UTF_8) >= 0)) {
            throw IpcReader.damaged("a column's extension type has no name, or metadata that is not UTF-8");
        }
    }

    private static List<Field> levels(Field top) {
        List<Field> levels = new ArrayList<>(List.of(top));
        for (Field field = top; isList(field); field = field.getChildren().get(0)) {
            levels.add(field.getChildren().get(0));
        }
        return levels;
    }

    private static boolean isList(Field field) {
        return (field.getType() instanceof ArrowType.FixedSizeList || offsetWidth(field) > 0)
                && field.getDictionary() == null && field.getChildren().size() == 1;
    }

    /** Zero for a field that is not a list of variable length. */
    private static int offsetWidth(Field field) {
        return switch (field.getType().getTypeID()) {
            case List -> Integer.BYTES;
            case LargeList -> Long.BYTES;
            default -> 0;
        };
    }

    private static int[] declaredLengths(List<Field> levels) {
        return levels.stream().limit(levels.size() - 1)
                .mapToInt(level -> level.getType() instanceof ArrowType.FixedSizeList l ? l.getListSize() : UNKNOWN)
                .toArray();
    }

    static boolean hasVariableLists(Field field) {
        return levels(field).stream().anyMatch(level -> offsetWidth(level) > 0);
    }

    /** Judges by the type alone: the rows may yet turn out to be ragged or null. */
    static boolean holdsTensors(Field field) {
        List<Field> levels = levels(field);
        try {
            return withFixedLists(levels, declaredLengths(levels)) != null;
        } catch (IllegalArgumentException badTensorMetadata) {
            return true; // Reading the column reports it, and the other columns stay readable.
        }
    }

    private static Column withFixedLists(List<Field> levels, int[] lengths) {
        Field field = levels.get(lengths.length);
        for (int depth = lengths.length - 1; depth >= 0; depth--) {
            Field level = levels.get(depth);
            Map<String, String> metadata = level.getMetadata();
            if (HUGGING_FACE.matcher(metadata.getOrDefault(ExtensionType.EXTENSION_METADATA_KEY_NAME, "")).matches()) {
                metadata = Map.of();
            }
            ArrowType type = offsetWidth(level) == 0
                    ? level.getType() : new ArrowType.FixedSizeList(Math.max(0, lengths[depth]));
            field = new Field(level.getName(), new FieldType(true, type, null, metadata), List.of(field));
        }
        return Column.of(field);
    }

    /** The type and shape of the rows. Call it only once some rows have been located, or there are none. */
    Column column() {
        if (column == null) {
            column = withFixedLists(levels, lengths);
        }
        return column;
    }

    /** The bits that one element takes up in the file. */
    int elementBits() {
        return column().bitPacked() ? 1 : column().type().byteSize() * Byte.SIZE;
    }

    ByteOrder order() {
        return schema.order();
    }

    /** Returns null for a batch with no rows. Batches must be given in order. */
    Extent locate(IpcBatch batch) throws IOException {
        batch.seek(schema.fields(), position);
        rowsBefore += rows;
        rows = batch.rows();
        if (rows == 0) {
            return null;
        }
        Range range = new Range(0, rows);
        for (int depth = 0; depth < lengths.length; depth++) {
            requireValid(batch, range);
            range = offsetWidth(levels.get(depth)) == 0
                    ? itemsOfFixedLists(range, lengths[depth]) : itemsOfLists(batch, range, depth);
        }
        requireValid(batch, range);
        return new Extent(batch.nextBuffer(bytesFor(range.end(), elementBits())), range.first(), rows);
    }

    private static long bytesFor(long count, int bitsEach) {
        return Math.addExact(Math.multiplyExact(count, bitsEach), Byte.SIZE - 1) / Byte.SIZE;
    }

    /** Passes a field node and its validity buffer. */
    private void requireValid(IpcBatch batch, Range range) throws IOException {
        FieldNode node = batch.nextNode();
        if (node.length() < range.end()) {
            throw IpcReader.damaged("its rows need " + range.end() + " items, but it has " + node.length());
        }
        if (node.nullCount() == 0) {
            batch.skipBuffer();
            return;
        }
        // Nulls do no harm among items that no row uses, which a writer may leave in after slicing.
        try (BufferReader validity = new BufferReader(batch.nextBuffer(bytesFor(range.end(), 1)), order())) {
            validity.skipBits(range.first());
            for (long item = 0; item < range.count(); item++) {
                if (!validity.nextBit()) {
                    throw new IllegalArgumentException("row " + row(item, range) + " has a null, and a tensor cannot "
                            + "hold nulls. Convert it with pyboof.load's fill_null and pyboof.save.");
                }
            }
        }
    }

    private static Range itemsOfFixedLists(Range lists, int length) {
        if (length < 0) {
            throw IpcReader.damaged("its lists have the length " + length);
        }
        return new Range(Math.multiplyExact(lists.first(), length), Math.multiplyExact(lists.count(), length));
    }

    private Range itemsOfLists(IpcBatch batch, Range lists, int depth) throws IOException {
        if (lists.count() == 0) {
            batch.skipBuffer();
            return new Range(0, 0);
        }
        int width = offsetWidth(levels.get(depth));
        BodyBuffer buffer = batch.nextBuffer(bytesFor(Math.addExact(lists.end(), 1), width * Byte.SIZE));
        try (BufferReader offsets = new BufferReader(buffer, order())) {
            offsets.skipBits(lists.first() * width * Byte.SIZE);
            long first = offsets.nextOffset(width);
            long start = first;
            for (long list = 0; list < lists.count(); list++) {
                long end = offsets.nextOffset(width);
                if (start < 0 || end < start) {
                    throw IpcReader.damaged("its list offsets go from " + start + " to " + end);
                }
                if (end - start != lengths[depth]) {
                    lengths[depth] = firstLength(end - start, lengths[depth], row(list, lists));
                }
                start = end;
            }
            offsets.finish();
            return new Range(first, start - first);
        }
    }

    /** Only the first list at a depth may bring a new length. */
    private static int firstLength(long length, int earlier, long row) {
        if (earlier != UNKNOWN) {
            throw new IllegalArgumentException("row " + row + " has a list of length " + length + ", where earlier "
                    + "ones have " + earlier + ". A tensor cannot be ragged: pad the rows to one shape.");
        }
        if (length > Integer.MAX_VALUE) {
            throw new IllegalArgumentException("row " + row + " has a list of length " + length
                    + ", which is too long for an axis. Split it into more and shorter rows.");
        }
        return (int) length;
    }

    private long row(long item, Range range) {
        return rowsBefore + item / (range.count() / rows);
    }
}
