package pyboof.arrow;

import deepboof.ITensor;
import deepboof.Tensor;
import java.util.List;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.ValueVector;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.apache.arrow.vector.types.pojo.Field;
import pyboof.ArrowTensor;
import pyboof.internal.memory.Memory;
import pyboof.internal.pins.Pins;
import pyboof.internal.stock.Stock;

/**
 * Converts between tensors and Arrow Java vectors without copying the elements.
 *
 * <p>Either side keeps the memory alive, so a vector may be closed while its tensor is in use. A
 * vector that reallocates, as {@code setSafe} may, leaves the tensor on the old memory.
 */
public final class TensorVectors {
    static {
        FixedShapeTensorType.register();
    }

    private TensorVectors() {
    }

    /**
     * Makes a vector on a tensor's memory, with axis 0 as its rows.
     *
     * @param name the vector's name
     * @param tensor a contiguous, writable ArrowTensor, or a stock tensor where {@link
     *     ArrowTensor#wrap(Tensor)} can share one
     * @param allocator accounts for the memory until the vector is closed
     * @return a primitive vector for rank 1, and otherwise a {@link FixedShapeTensorVector}
     */
    public static FieldVector toVector(String name, ITensor tensor, BufferAllocator allocator) {
        ArrowTensor shared = atFixedAddress(tensor);
        Field field = Column.field(name, shared);
        if (shared.isReadOnly()) {
            throw new IllegalArgumentException(
                    "this tensor is read-only, and Arrow Java has no read-only vector. Pass its copy().");
        }
        if (!shared.isContiguous()) {
            throw new IllegalArgumentException("this tensor is strided, and a vector cannot be. Pass its copy().");
        }
        if (shared.size() > Integer.MAX_VALUE) {
            throw new IllegalArgumentException(
                    "an Arrow Java vector cannot hold " + shared.size() + " elements. Convert slices of the rows.");
        }
        FieldVector vector = field.createVector(allocator);
        try (ArrowBuf values = Leases.lend(shared, allocator)) {
            ArrowBuf noNulls = allocator.getEmpty();
            FieldVector leaf = vector;
            if (shared.getDimension() > 1) {
                vector.loadFieldBuffers(new ArrowFieldNode(shared.length(0), 0), List.of(noNulls));
                leaf = vector.getChildrenFromFields().get(0);
            }
            leaf.loadFieldBuffers(new ArrowFieldNode(shared.size(), 0), List.of(noNulls, values));
            return vector;
        } catch (RuntimeException error) {
            vector.close();
            throw error;
        }
    }

    private static ArrowTensor atFixedAddress(ITensor tensor) {
        if (tensor instanceof ArrowTensor arrow) {
            return arrow;
        }
        if (!(tensor instanceof Tensor<?> stock)) {
            throw new IllegalArgumentException("a " + tensor.getClass().getName()
                    + " has no fixed address. Pass an ArrowTensor or a stock tensor.");
        }
        String refusal = Pins.refusal(Stock.of(stock));
        if (refusal != null) {
            throw new IllegalArgumentException(refusal);
        }
        return ArrowTensor.wrap(stock);
    }

    /**
     * Makes a tensor on a vector's memory, with the vector's rows as axis 0.
     *
     * <p>The memory counts against the vector's allocator until the tensor has been collected: see
     * {@link #close}. The tensor is read-only if the memory came from outside Arrow Java, as through
     * the C data interface. A {@code BitVector} is unpacked into a read-only copy.
     *
     * @param vector numbers or bools, bare, in fixed-size lists or as a tensor type, with no nulls
     * @return the tensor
     */
    public static ArrowTensor toTensor(ValueVector vector) {
        Column column = Column.of(vector.getField());
        if (column == null) {
            throw new IllegalArgumentException("a tensor cannot share " + vector.getField()
                    + ". Use numbers or bools, bare, in fixed-size lists or as " + FixedShapeTensorType.NAME + ".");
        }
        int rows = vector.getValueCount();
        FieldVector level = (FieldVector) vector;
        long count = rows;
        for (int size : column.listSizes()) {
            requireValues(level, count, rows);
            level = level.getChildrenFromFields().get(0);
            count *= size;
        }
        requireValues(level, count, rows);
        ArrowBuf values = level.getDataBuffer();
        long bytes = column.byteSize(rows);
        if (values.capacity() < bytes) {
            throw new IllegalArgumentException(
                    "the vector needs " + bytes + " bytes, but has " + values.capacity() + ".");
        }
        Memory memory = bytes == 0 ? Memory.allocate(0, 0) : Leases.borrow(values, bytes);
        ArrowTensor tensor = column.rows(memory, rows, bytes > 0 && !Leases.isWritable(values));
        if (column.bitPacked() && bytes > 0) {
            memory.giveBack().run();
        }
        return column.logical(tensor);
    }

    private static void requireValues(FieldVector level, long count, int rows) {
        if (level.getValueCount() < count) {
            throw new IllegalArgumentException("the vector needs " + count + " values in " + level.getField()
                    + ", which has " + level.getValueCount() + ". Call setValueCount on it.");
        }
        for (int i = level.getNullCount() == 0 ? (int) count : 0; i < count; i++) {
            if (level.isNull(i)) {
                throw new IllegalArgumentException(
                        "row " + i / (count / rows) + " has a null, and a tensor cannot hold nulls. Fill them first.");
            }
        }
    }

    /**
     * Closes an allocator once the tensors made from its vectors have given their memory back.
     *
     * <p>Tensors give memory back when they are collected. This runs the collector, and waits for
     * that, if any still hold some.
     *
     * @param allocator an allocator whose vectors are all closed
     * @throws IllegalStateException if a tensor is still in use; the allocator then stays open
     */
    public static void close(BufferAllocator allocator) {
        Leases.awaitReturn(allocator);
        allocator.close();
    }
}
