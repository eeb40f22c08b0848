import java.io.IOException;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.complex.StructVector;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;

/** One batch, whose dictionary of structs gains a child that the schema does not declare. */
public final class Growing extends ArrowReader {
    private boolean isRead;

    public Growing(BufferAllocator allocator) {
        super(allocator);
    }

    @Override
    protected Schema readSchema() {
        FieldType type = new FieldType(true, new ArrowType.Struct(), new DictionaryEncoding(0, false, null));
        return new Schema(List.of(new Field("x", type, List.of(Field.nullable("a", new ArrowType.Bool())))));
    }

    @Override
    public boolean loadNextBatch() throws IOException {
        if (isRead) {
            return false;
        }
        isRead = true;
        StructVector values = (StructVector) lookup(0).getVector();
        values.getWriter().integer("b").writeInt(7);
        values.setIndexDefined(0);
        values.setValueCount(1);
        ((IntVector) getVectorSchemaRoot().getVector(0)).setSafe(0, 0);
        getVectorSchemaRoot().setRowCount(1);
        return true;
    }

    @Override
    public long bytesRead() {
        return 0;
    }

    @Override
    protected void closeReadSource() {
    }
}
