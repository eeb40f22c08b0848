package pyboof.onnx;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import ai.onnxruntime.TensorInfo;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import pyboof.ArrowTensor;
import pyboof.internal.stock.Stock;

/** An onnxruntime session that takes batches of any size, and is never freed while a thread is in it. */
final class Model {
    private final Path file;
    private final OrtSession session;
    private final Port input;
    private final Port output;
    private final Buffers inputBuffers = new Buffers();
    private final Buffers outputBuffers = new Buffers();
    /** Runs share this, and close takes it alone. */
    private final ReadWriteLock lock = new ReentrantReadWriteLock();
    private boolean closed;

    private Model(Path file, OrtSession session) throws OrtException {
        this.file = file;
        this.session = session;
        input = Port.input(session.getInputInfo());
        output = Port.output(session.getOutputInfo());
    }

    static Model open(Path file) throws IOException {
        try {
            OrtSession session = Sessions.open(file);
            try {
                return new Model(file, session);
            } catch (OrtException | RuntimeException error) {
                session.close();
                throw error;
            }
        } catch (OrtException error) {
            throw Sessions.unloadable(file, error);
        }
    }

    Port input() {
        return input;
    }

    Plan plan(int[] inputRow) {
        return Plan.measure(input, output, inputRow, this::trial);
    }

    /** The shape of the output for an input of ones. */
    private int[] trial(int[] shape) {
        ArrowTensor ones = ArrowTensor.allocate(input.type(), (int) Plan.size(shape));
        for (int i = 0; i < ones.size(); i++) {
            ones.setLong(1, i);
        }
        enter();
        try (OnnxTensor tensor = input.bind(ones.byteBuffer(), shape);
                OrtSession.Result result = session.run(Map.of(input.name(), tensor))) {
            long[] sizes = ((TensorInfo) result.get(0).getInfo()).getShape();
            return Arrays.stream(sizes).mapToInt(Math::toIntExact).toArray();
        } catch (OrtException error) {
            throw failure(shape, error);
        } finally {
            lock.readLock().unlock();
        }
    }

    /** The tensors have as many rows as each other, of the plan's shapes. */
    void run(Plan plan, Stock source, Stock target) {
        int rows = source.shape()[0];
        // With several runs, one could overwrite the input of the next.
        Stock from = rows > plan.mostRows() && source.overlaps(target) ? source.duplicate() : source;
        enter();
        try {
            for (int done = 0; done < rows;) {
                int count = Math.min(plan.mostRows(), rows - done);
                runOnce(plan, from.rows(done, count), target.rows(done, count));
                done += count;
            }
        } catch (OrtException error) {
            throw failure(source.shape(), error);
        } finally {
            lock.readLock().unlock();
        }
    }

    private void runOnce(Plan plan, Stock source, Stock target) throws OrtException {
        int batch = Math.max(source.shape()[0], plan.fixedBatch());
        // onnxruntime takes its output to be apart from its input, so an input that overlaps goes through a buffer.
        try (Operand in = new Operand(input, source, batch, inputBuffers, !source.overlaps(target));
                Operand out = new Operand(output, target, batch, outputBuffers, plan.bindsOutput())) {
            Map<String, OnnxTensor> inputs = Map.of(input.name(), in.openInput());
            if (plan.bindsOutput()) {
                session.run(inputs, Map.of(output.name(), out.openOutput())).close();
                out.deliver();
            } else {
                try (OrtSession.Result result = session.run(inputs)) {
                    out.receive((OnnxTensor) result.get(0));
                }
            }
        }
    }

    private IllegalArgumentException failure(int[] shape, OrtException error) {
        return new IllegalArgumentException(
                file + " failed on an input of shape " + Arrays.toString(shape) + ". " + error.getMessage(), error);
    }

    /** Takes the read lock, which the caller releases. */
    private void enter() {
        lock.readLock().lock();
        if (closed) {
            lock.readLock().unlock();
            throw new IllegalStateException("the function for " + file + " is closed. Load it again.");
        }
    }

    void close() {
        lock.writeLock().lock();
        try {
            if (!closed) {
                closed = true;
                inputBuffers.clear();
                outputBuffers.clear();
                session.close();
            }
        } catch (OrtException error) {
            throw new IllegalStateException("onnxruntime could not close " + file + ". " + error.getMessage(), error);
        } finally {
            lock.writeLock().unlock();
        }
    }

    @Override
    public String toString() {
        return file + ": " + input + " to " + output;
    }
}
