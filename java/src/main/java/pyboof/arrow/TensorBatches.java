package pyboof.arrow;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.Set;
import java.util.WeakHashMap;
import pyboof.ArrowTensor;
import pyboof.internal.pacing.Releases;

/**
 * A column of a file, a few rows at a time, as {@link TensorFiles#batches} gives it.
 *
 * <p>Each loop opens the file and reads it from the first row. The file is closed when the loop runs
 * out or fails. After a {@code break} it is closed by {@link #close}, or else when the iterator is
 * collected. A fault that is met on the way is an {@link UncheckedIOException}.
 */
public final class TensorBatches implements Iterable<ArrowTensor>, AutoCloseable {

    private final Path path;
    private final String column;
    private final int rows;
    private final Set<Pass> passes = Collections.newSetFromMap(new WeakHashMap<>());
    private volatile boolean closed;

    TensorBatches(Path path, String column, int rows) {
        this.path = path;
        this.column = column;
        this.rows = rows;
    }

    /** {@return the batches from the first on, each in new, writable memory that may be kept} */
    @Override
    public synchronized Iterator<ArrowTensor> iterator() {
        requireOpen();
        try {
            Pass pass = new Pass(TensorFiles.open(path, column, false));
            passes.add(pass);
            return pass;
        } catch (IOException error) {
            throw unchecked(error);
        }
    }

    /** Closes the file for every loop. The batches that were read stay valid. */
    @Override
    public synchronized void close() {
        closed = true;
        List.copyOf(passes).forEach(Pass::end);
    }

    private void requireOpen() {
        if (closed) {
            throw new IllegalStateException("the batches of " + path + " are closed. Read them inside the try block.");
        }
    }

    /** The exception for an interrupt has no message. */
    private static UncheckedIOException unchecked(IOException error) {
        return new UncheckedIOException(Objects.requireNonNullElse(error.getMessage(), error.toString()), error);
    }

    /** Static, because a cleaning action that referred to its pass would keep the pass alive. */
    private static Runnable closing(ColumnReader reader) {
        return () -> {
            try {
                reader.close();
            } catch (IOException error) {
                throw unchecked(error);
            }
        };
    }

    private interface Step<T> {
        T take() throws IOException;
    }

    /** One loop over the file. */
    private final class Pass implements Iterator<ArrowTensor> {
        private final ColumnReader reader;
        private final Releases.Claim closer;
        private boolean ended;
        /** A fault in the file, or any other error, such as a full heap after some rows had been read. */
        private Throwable failure;

        Pass(ColumnReader reader) {
            this.reader = reader;
            closer = new Releases.Claim(closing(reader)).heldBy(this);
        }

        @Override
        public synchronized boolean hasNext() {
            requireOpen();
            if (failure instanceof IOException fault) {
                throw unchecked(fault); // Answering false would make a damaged file look whole.
            }
            if (failure != null) {
                throw new IllegalStateException("an earlier error has cost this loop its place in " + path
                        + ". Begin a new loop.", failure);
            }
            if (!ended && !endingOnError(reader::hasRows)) {
                end();
            }
            return !ended;
        }

        @Override
        public synchronized ArrowTensor next() {
            if (!hasNext()) {
                throw new NoSuchElementException("there are no more batches in " + path + ".");
            }
            return endingOnError(() -> reader.read(rows));
        }

        private <T> T endingOnError(Step<T> step) {
            try {
                return step.take();
            } catch (IOException error) {
                failure = error;
                end();
                throw unchecked(error);
            } catch (RuntimeException | Error error) {
                failure = error;
                end();
                throw error;
            }
        }

        synchronized void end() {
            ended = true;
            closer.end();
        }
    }
}
