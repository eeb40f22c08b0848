package pyboof.arrow;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import pyboof.ArrowTensor;
import pyboof.arrow.FileColumn.Extent;
import pyboof.internal.access.Tensors;
import pyboof.internal.memory.Memory;
import pyboof.internal.pacing.Mappings;

/** Makes tensors of the rows of one column of an open file, whatever the sizes of its record batches. */
final class ColumnReader implements Closeable {
    /** Memory is given to a buffer that claims to unpack by more than this only once it has done so. */
    private static final int MOST_TRUSTED_RATIO = 64;

    private interface Step<T> {
        T run() throws IOException;
    }

    private final Path path;
    private final FileChannel file;
    private final IpcReader batches;
    private final FileColumn source;
    /** The record batches that have been located and still have rows to read. */
    private final Deque<Extent> pending = new ArrayDeque<>();
    private long pendingRows;
    private boolean allLocated;
    /** Remembered so that an extent which spans many reads is proven only once. */
    private Extent lastProven;
    /** Reads the first pending extent, of which {@link #rowsLeft} rows are left. Null between extents. */
    private BufferReader values;
    private long rowsLeft;

    private ColumnReader(Path path, FileChannel file, String name) throws IOException {
        this.path = path;
        this.file = file;
        batches = new IpcReader(file);
        source = new FileColumn(batches.schema(), new ColumnChoice(batches.schema()).position(name));
    }

    static ColumnReader open(Path path, String name, boolean writable) throws IOException {
        StandardOpenOption access = writable ? StandardOpenOption.WRITE : StandardOpenOption.READ;
        FileChannel file = FileChannel.open(path, StandardOpenOption.READ, access);
        try {
            return naming(path, () -> new ColumnReader(path, file, name));
        } catch (IOException | Error error) {
            file.close();
            throw error;
        }
    }

    static List<String> names(Path path) throws IOException {
        try (FileChannel file = FileChannel.open(path)) {
            return naming(path, () -> new ColumnChoice(new IpcReader(file).schema()).names());
        }
    }

    /** Makes every fault in a file's content an IOException that names the file. */
    private static <T> T naming(Path path, Step<T> step) throws IOException {
        try {
            return step.run();
        } catch (IllegalArgumentException | IllegalStateException error) {
            throw new IOException("cannot read " + path + ": " + error.getMessage(), error);
        } catch (RuntimeException error) {
            // Flatbuffers are not verified in Java, so damage shows as any unchecked exception.
            throw new IOException("cannot read " + path + ": its metadata is damaged. " + error, error);
        }
    }

    /** Whether any rows are left. */
    boolean hasRows() throws IOException {
        return naming(path, () -> locate(1) > 0);
    }

    /** Copies the next rows into new memory: as many as are left, up to the given number. */
    ArrowTensor read(long mostRows) throws IOException {
        return naming(path, () -> {
            long rows = locate(mostRows);
            ArrowTensor tensor = allocate(rows);
            for (int done = 0; done < rows;) {
                done += readFromExtent(tensor.slice(0, done, (int) rows));
            }
            return source.column().logical(tensor);
        });
    }

    /** Maps every row. */
    ArrowTensor map(MapMode mode) throws IOException {
        return naming(path, () -> {
            long rows = locate(Long.MAX_VALUE);
            Column column = source.column();
            long size = column.byteSize(rows);
            Extent extent = pending.peek();
            if (pending.size() > 1 || column.bitPacked()) {
                throw cannotMap("it has several batches or packed bools");
            }
            if (size > 0 && extent.values().codec() != null) {
                throw cannotMap("it is compressed");
            }
            if (size > 0 && needsSwap()) {
                throw cannotMap("its byte order is not this machine's");
            }
            long position = size == 0 ? 0 : extent.values().position() + extent.first() * column.type().byteSize();
            Mappings.requireRoom();
            Memory memory = Memory.over(size, false,
                    (start, length) -> Mappings.map(file, mode, position + start, length));
            return column.logical(column.rows(memory, rows, mode == MapMode.READ_ONLY));
        });
    }

    private static IllegalArgumentException cannotMap(String reason) {
        return new IllegalArgumentException(reason + ", so it cannot be mapped. Use read, or write it again first.");
    }

    /** Goes through record batches until this many rows are pending, and returns how many of them exist. */
    private long locate(long rows) throws IOException {
        while (pendingRows < rows && !allLocated) {
            IpcBatch batch = batches.nextBatch();
            allLocated = batch == null;
            Extent extent = allLocated ? null : source.locate(batch);
            if (extent != null) {
                pending.add(extent);
                pendingRows = Math.addExact(pendingRows, extent.rows());
            }
        }
        return Math.min(rows, pendingRows);
    }

    private ArrowTensor allocate(long rows) throws IOException {
        Column column = source.column();
        long stored = pending.stream().mapToLong(extent -> extent.values().stored()).sum();
        if (column.byteSize(rows) / MOST_TRUSTED_RATIO > stored) {
            proveSizes();
        }
        try {
            return ArrowTensor.allocate(column.type(), column.physical(rows).shape());
        } catch (OutOfMemoryError error) {
            throw new IllegalArgumentException("there is no memory for rows of shape " + column.physical(rows)
                    + ". Read fewer at a time with batches, or raise -XX:MaxDirectMemorySize.", error);
        }
    }

    /** Unpacks the pending buffers without keeping them, so that a false size never costs memory. */
    private void proveSizes() throws IOException {
        for (Extent extent : pending) {
            if (extent != lastProven) {
                try (BufferReader trial = new BufferReader(extent.values(), source.order())) {
                    trial.finish();
                }
            }
        }
        lastProven = pending.peekLast();
    }

    /** Fills the leading rows of the target from the first pending extent, and returns how many. */
    private int readFromExtent(ArrowTensor target) throws IOException {
        if (values == null) {
            Extent extent = pending.element();
            values = new BufferReader(extent.values(), source.order());
            values.skipBits(extent.first() * source.elementBits());
            rowsLeft = extent.rows();
        }
        int rows = (int) Math.min(rowsLeft, target.length(0));
        int width = target.elementType().byteSize();
        Tensors.viewOf(target.slice(0, 0, rows)).<IOException>forEachPiece(
                (window, byteIndex, flatIndex, count) -> fill(window.slice(byteIndex, count * width), width));
        pendingRows -= rows;
        rowsLeft -= rows;
        if (rowsLeft == 0) {
            values.finish();
            values.close();
            values = null;
            pending.remove();
        }
        return rows;
    }

    private void fill(ByteBuffer piece, int width) throws IOException {
        if (source.column().bitPacked()) {
            while (piece.hasRemaining()) {
                piece.put((byte) (values.nextBit() ? 1 : 0));
            }
            return;
        }
        values.read(piece);
        if (needsSwap()) {
            swapBytes(piece, width);
        }
    }

    private boolean needsSwap() {
        return source.order() != ByteOrder.nativeOrder() && source.elementBits() > Byte.SIZE;
    }

    private static void swapBytes(ByteBuffer elements, int width) {
        for (int at = 0; at < elements.limit(); at += width) {
            switch (width) {
                case Short.BYTES -> elements.putShort(at, Short.reverseBytes(elements.getShort(at)));
                case Integer.BYTES -> elements.putInt(at, Integer.reverseBytes(elements.getInt(at)));
                default -> elements.putLong(at, Long.reverseBytes(elements.getLong(at)));
            }
        }
    }

    @Override
    public void close() throws IOException {
        try (file) {
            if (values != null) {
                values.close();
            }
        }
    }
}
