package pyboof.internal.values;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.WritableByteChannel;
import java.util.function.Supplier;

/** Arrow Java's tables. That library is optional, so only the one implementation, in pyboof.arrow, mentions it. */
public interface Tables {
    String ROOT = "org.apache.arrow.vector.VectorSchemaRoot";
    String READER = "org.apache.arrow.vector.ipc.ArrowReader";

    /** Python takes this before there is memory in it, so that no exception can come between the loan and its owner. */
    interface Loan {
        /** Takes a root's batch, or a reader's next, and gives the words for buffers.py. Null at a reader's end. */
        long[] fill() throws IOException;

        /** Lets go of the memory, if there is any. */
        void release();
    }

    /** One of Java's tables, on its way to the Python in this process. */
    interface Source {
        /** As an IPC message. */
        byte[] schema();

        Loan newLoan();

        boolean isStream();
    }

    /** One call's claim on a table. */
    interface Hold {
        /** Unless the result has kept it, the caller may now close the table, so Python must not read ahead in it. */
        void release(boolean isKept);
    }

    static boolean isTable(Class<?> type) {
        return type != null
                && (ROOT.equals(type.getName()) || READER.equals(type.getName()) || isTable(type.getSuperclass()));
    }

    static Tables instance() {
        try {
            Class<?> type = Class.forName("pyboof.arrow.ArrowTables");
            return (Tables) Records.opened(type.getDeclaredConstructor(), type).newInstance();
        } catch (ReflectiveOperationException | LinkageError error) {
            throw new IllegalStateException("pyboof cannot see Arrow Java. Put org.apache.arrow:arrow-vector and "
                    + "arrow-memory-unsafe on the class path that has pyboof, which must be built with them.", error);
        }
    }

    /** Takes a VectorSchemaRoot or an ArrowReader. */
    Source open(Object table);

    /** For a call that is given the table. It comes before {@link #open}. */
    Hold hold(Object table);

    /** Writes all of a VectorSchemaRoot or an ArrowReader as an IPC stream. True if it was a reader. */
    boolean write(Object table, WritableByteChannel out, Runnable checkTime) throws IOException;

    /** An ArrowReader on an IPC stream that comes in direct buffers of whole messages, and then null. */
    Object reader(Supplier<ByteBuffer> pieces, Runnable close);

    /** An ArrowReader on a Python that is a Stream from tables.py. */
    Object reader(Object stream, Runnable endLoans);

    /** Closes such a Stream, for which no reader will be made. */
    void close(Object stream);
}
