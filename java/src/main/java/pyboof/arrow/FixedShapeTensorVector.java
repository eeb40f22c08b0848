package pyboof.arrow;

import java.util.HashMap;
import java.util.Map;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.util.hash.ArrowBufHasher;
import org.apache.arrow.vector.ExtensionTypeVector;
import org.apache.arrow.vector.ValueVector;
import org.apache.arrow.vector.complex.FixedSizeListVector;
import org.apache.arrow.vector.types.pojo.ArrowType.ExtensionType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.util.CallBack;
import org.apache.arrow.vector.util.TransferPair;

/** A vector of {@link FixedShapeTensorType}. {@link TensorVectors} turns it into a tensor and back. */
public final class FixedShapeTensorVector extends ExtensionTypeVector<FixedSizeListVector> {
    private final FieldType fieldType;

    FixedShapeTensorVector(String name, FieldType fieldType, BufferAllocator allocator) {
        super(name, allocator, new FixedSizeListVector(name, allocator, storage(fieldType), null));
        this.fieldType = fieldType;
    }

    private static FieldType storage(FieldType tensors) {
        Map<String, String> metadata = new HashMap<>(tensors.getMetadata());
        metadata.remove(ExtensionType.EXTENSION_METADATA_KEY_NAME);
        metadata.remove(ExtensionType.EXTENSION_METADATA_KEY_METADATA);
        return new FieldType(tensors.isNullable(), ((ExtensionType) tensors.getType()).storageType(), null, metadata);
    }

    @Override
    public Field getField() {
        return new Field(getName(), fieldType, getUnderlyingVector().getField().getChildren());
    }

    /** {@return a copy of one row's values, as a flat list in physical order} */
    @Override
    public Object getObject(int index) {
        return getUnderlyingVector().getObject(index);
    }

    @Override
    public int hashCode(int index) {
        return hashCode(index, null);
    }

    @Override
    public int hashCode(int index, ArrowBufHasher hasher) {
        return getUnderlyingVector().hashCode(index, hasher);
    }

    @Override
    public void copyFrom(int fromIndex, int thisIndex, ValueVector from) {
        copyFromSafe(fromIndex, thisIndex, from);
    }

    @Override
    public void copyFromSafe(int fromIndex, int thisIndex, ValueVector from) {
        from.makeTransferPair(this).copyValueSafe(fromIndex, thisIndex);
    }

    // The inherited transfers give the bare storage vector, so a slice would lose its shape.

    @Override
    public TransferPair getTransferPair(BufferAllocator allocator) {
        return getTransferPair(getField(), allocator);
    }

    @Override
    public TransferPair getTransferPair(String name, BufferAllocator allocator) {
        return getTransferPair(new Field(name, fieldType, getField().getChildren()), allocator);
    }

    @Override
    public TransferPair getTransferPair(String name, BufferAllocator allocator, CallBack callBack) {
        return getTransferPair(name, allocator);
    }

    @Override
    public TransferPair getTransferPair(Field field, BufferAllocator allocator) {
        return makeTransferPair(field.createVector(allocator));
    }

    @Override
    public TransferPair getTransferPair(Field field, BufferAllocator allocator, CallBack callBack) {
        return getTransferPair(field, allocator);
    }

    @Override
    public TransferPair makeTransferPair(ValueVector target) {
        ValueVector storage = target instanceof FixedShapeTensorVector tensors ? tensors.getUnderlyingVector() : target;
        return new Transfer(getUnderlyingVector().makeTransferPair(storage), target);
    }

    private record Transfer(TransferPair storage, ValueVector getTo) implements TransferPair {
        @Override
        public void transfer() {
            storage.transfer();
        }

        @Override
        public void splitAndTransfer(int startIndex, int length) {
            storage.splitAndTransfer(startIndex, length);
        }

        @Override
        public void copyValueSafe(int from, int to) {
            storage.copyValueSafe(from, to);
        }
    }
}
