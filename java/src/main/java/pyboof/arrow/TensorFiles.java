package pyboof.arrow;

import java.io.IOException;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import pyboof.ArrowTensor;
import pyboof.internal.OptionalJars;

/**
 * Reads Arrow IPC files and streams, Feather included, and maps and writes the uncompressed files
 * that Python's {@code pyboof.save} writes.
 *
 * <p>A tensor column holds numbers or bools with no nulls: bare, in lists of equal length or as
 * {@link FixedShapeTensorType}. Where a method takes a column's name, null means the only such column
 * apart from a pandas index. A file that is foreign, damaged or unsuitable gives an
 * {@link IOException} that names it.
 */
public final class TensorFiles {
    // This class mentions no type of Arrow Java's, so that it loads without the jars and can ask for them.
    private TensorFiles() {
    }

    /**
     * Lists the columns whose types can hold tensors, apart from a pandas index. No rows are read.
     *
     * @param path the file
     * @return their names, in the file's order
     * @throws IOException if the file cannot be read
     */
    public static List<String> columns(Path path) throws IOException {
        requireArrow();
        requireRegular(path);
        return ColumnReader.names(path);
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
        try (ColumnReader reader = open(path, column, false)) {
            return reader.read(Long.MAX_VALUE);
        }
    }

    /**
     * Reads a column a few rows at a time, in memory that does not grow with the file.
     *
     * @param path the file
     * @param column the column's name, or null
     * @param rows the length of each batch but the last, which has the rest
     * @return the batches, for a for-each loop; close them if the loop may stop early
     * @throws IOException if the file cannot be opened or has no such column
     */
    public static TensorBatches batches(Path path, String column, int rows) throws IOException {
        if (rows < 1) {
            throw new IllegalArgumentException("rows is " + rows + ", but it must be 1 or more.");
        }
        open(path, column, false).close(); // A wrong file or name is reported here, not in the loop.
        return new TensorBatches(path, column, rows);
    }

    /**
     * Maps a column of an uncompressed file that has one batch. The mapping ends when the tensor is
     * collected.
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
        try (ColumnReader reader = open(path, column, mode == MapMode.READ_WRITE)) {
            return reader.map(mode);
        }
    }

    static ColumnReader open(Path path, String column, boolean writable) throws IOException {
        requireArrow();
        requireRegular(path);
        return ColumnReader.open(path, column, writable);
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
     * one whole, and tensors that map the old one stay valid. The file keeps its owner, group and permissions.
     *
     * @param path the file
     * @param columns tensors with the same length along axis 0
     * @throws IOException if the file cannot be written
     */
    public static void write(Path path, Map<String, ArrowTensor> columns) throws IOException {
        requireArrow();
        IpcWriter writer = new IpcWriter(columns);
        requireRegular(path);
        Replacement.write(path, writer);
    }

    private static void requireArrow() {
        String artifact = "org.apache.arrow:arrow-vector";
        OptionalJars.require("org.apache.arrow.vector.types.pojo.Field", artifact, "TensorFiles");
        OptionalJars.require(
                "org.apache.arrow.flatbuf.Message", artifact + " with its own dependencies", "TensorFiles");
    }

    /** Opening a pipe could block for ever. */
    private static void requireRegular(Path path) throws IOException {
        if (Files.exists(path) && !Files.isRegularFile(path)) {
            throw new IOException(path + " is not a regular file. Give a file name.");
        }
    }
}
