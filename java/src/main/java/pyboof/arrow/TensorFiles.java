package pyboof.arrow;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFileAttributeView;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import pyboof.ArrowTensor;
import pyboof.arrow.IpcReader.Extent;
import pyboof.internal.memory.Memory;
import pyboof.internal.memory.View;

/**
 * Reads, maps and writes uncompressed Arrow IPC files, as Python's {@code pyboof.save} writes them.
 *
 * <p>A column holds numbers or bools with no nulls: bare, in fixed-size lists or as {@link
 * FixedShapeTensorType}. Where a method takes a column's name, null means the only such column. A
 * file that is foreign, damaged or unsuitable gives an {@link IOException} that names it.
 */
public final class TensorFiles {
    private TensorFiles() {
    }

    /**
     * Reads a column into new memory.
     *
     * @param path the file
     * @param column the column's name, or null
     * @return a writable tensor, which is strided if the column has a permutation
     * @throws IOException if the file cannot be read
     */
    public static ArrowTensor read(Path path, String column) throws IOException {
        return open(path, column, null);
    }

    /**
     * Maps a column of a file that has one batch. The mapping ends when the tensor is collected.
     *
     * @param path the file
     * @param column the column's name, or null
     * @param mode READ_ONLY, or READ_WRITE for writes to reach the file and all that map it
     * @return a tensor on the file's own pages
     * @throws IOException if the file cannot be mapped
     */
    public static ArrowTensor map(Path path, String column, MapMode mode) throws IOException {
        if (mode != MapMode.READ_ONLY && mode != MapMode.READ_WRITE) {
            throw new IllegalArgumentException("mode is " + mode + ". Use READ_ONLY or READ_WRITE.");
        }
        return open(path, column, mode);
    }

    private static ArrowTensor open(Path path, String name, MapMode mode) throws IOException {
        requireRegular(path);
        StandardOpenOption access = mode == MapMode.READ_WRITE ? StandardOpenOption.WRITE : StandardOpenOption.READ;
        try (FileChannel file = FileChannel.open(path, StandardOpenOption.READ, access)) {
            IpcReader reader = new IpcReader(file, name);
            Column column = reader.column();
            List<Extent> extents = reader.extents();
            if (mode == null) {
                return column.logical(gather(file, column, extents));
            }
            if (extents.size() > 1 || column.bitPacked()) {
                throw new IllegalArgumentException("it has several batches or packed bools, so it cannot be mapped. "
                        + "Use read, or write it again first.");
            }
            return column.logical(mapped(file, column, extents.isEmpty() ? new Extent(0, 0) : extents.get(0), mode));
        } catch (IllegalArgumentException error) {
            throw new IOException("cannot read " + path + ": " + error.getMessage(), error);
        } catch (RuntimeException error) {
            // Flatbuffers are not verified in Java, so damage shows as any unchecked exception.
            throw new IOException("cannot read " + path + ": its metadata is damaged. " + error, error);
        }
    }

    private static ArrowTensor mapped(FileChannel file, Column column, Extent extent, MapMode mode) throws IOException {
        Memory memory = Memory.over(column.byteSize(extent.rows()), false,
                (start, length) -> file.map(mode, extent.position() + start, length));
        return column.rows(memory, extent.rows(), mode == MapMode.READ_ONLY);
    }

    private static ArrowTensor gather(FileChannel file, Column column, List<Extent> extents) throws IOException {
        long rows = extents.stream().mapToLong(Extent::rows).sum();
        ArrowTensor all = ArrowTensor.allocate(column.type(), column.physical(rows).shape());
        int done = 0;
        for (Extent extent : extents) {
            View part = View.of(all.slice(0, done, done + (int) extent.rows()));
            done += (int) extent.rows();
            if (column.bitPacked()) {
                View.of(mapped(file, column, extent, MapMode.READ_ONLY)).copyInto(part);
            } else {
                int width = column.type().byteSize();
                part.<IOException>forEachPiece((window, byteIndex, flatIndex, count) -> IpcReader.readFully(
                        file, window.slice(byteIndex, count * width), extent.position() + flatIndex * width));
            }
        }
        return all;
    }

    /**
     * Writes a tensor as the column "x", as {@link #write(Path, Map)} does.
     *
     * @param path the file
     * @param tensor a tensor of rank 1 or more
     * @throws IOException if the file cannot be written
     */
    public static void write(Path path, ArrowTensor tensor) throws IOException {
        write(path, Map.of("x", tensor));
    }

    /**
     * Writes tensors as named columns. The file is replaced in one step, so a failure leaves the old
     * one whole, and tensors that map the old one stay valid.
     *
     * @param path the file
     * @param columns tensors with the same length along axis 0
     * @throws IOException if the file cannot be written
     */
    public static void write(Path path, Map<String, ArrowTensor> columns) throws IOException {
        IpcWriter writer = new IpcWriter(columns);
        requireRegular(path);
        boolean exists = Files.exists(path);
        Path target = exists ? path.toRealPath() : path.toAbsolutePath();
        Path scratch = target.resolveSibling(".pyboof-" + UUID.randomUUID() + ".tmp");
        try {
            try (FileChannel file = FileChannel.open(Files.createFile(scratch), StandardOpenOption.WRITE)) {
                if (exists && Files.getFileAttributeView(target, PosixFileAttributeView.class) != null) {
                    Files.setPosixFilePermissions(scratch, Files.getPosixFilePermissions(target));
                }
                writer.write(file);
                file.force(true); // Some file systems report a full disk only now.
            }
            Files.move(scratch, target, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(scratch);
        }
    }

    /** Opening a pipe could block for ever. */
    private static void requireRegular(Path path) throws IOException {
        if (Files.exists(path) && !Files.isRegularFile(path)) {
            throw new IOException(path + " is not a regular file. Give a file name.");
        }
    }
}
