import java.io.IOException;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.Dictionary;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;

/** Another reader's batches, from a class of an application's own. */
public final class Forwarding extends ArrowReader {
    private final ArrowReader source;
    private final VectorSchemaRoot root;
    private final FieldVector values;

    public Forwarding(ArrowReader source) {
        this(source, null);
    }

    public Forwarding(ArrowReader source, FieldVector values) {
        this(source, null, values);
    }

    /** Unless they are null, these replace the source's root and the values of its dictionary. */
    public Forwarding(ArrowReader source, VectorSchemaRoot root, FieldVector values) {
        super(new RootAllocator());
        this.source = source;
        this.root = root;
        this.values = values;
    }

    @Override
    public VectorSchemaRoot getVectorSchemaRoot() throws IOException {
        return root == null ? source.getVectorSchemaRoot() : root;
    }

    @Override
    public Dictionary lookup(long id) {
        return values == null ? source.lookup(id) : new Dictionary(values, source.lookup(id).getEncoding());
    }

    @Override
    protected Schema readSchema() throws IOException {
        return getVectorSchemaRoot().getSchema();
    }

    @Override
    public boolean loadNextBatch() throws IOException {
        return source.loadNextBatch();
    }

    @Override
    public long bytesRead() {
        return source.bytesRead();
    }

    @Override
    protected void closeReadSource() throws IOException {
        source.close();
    }
}
