package pyboof.onnx;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import pyboof.ArrowTensor;
import pyboof.ElementType;
import pyboof.internal.stock.Stock;

/** Runs a model of one float input and one output on any number of rows, from one stock tensor into another. */
final class Rows {
    final Port input;
    private final Port output;
    private final Session session;

    Rows(Session session) {
        this.session = session;
        input = only(session.inputs, "inputs", "OnnxModel runs any model.");
        output = only(session.outputs, "outputs", "Choose one, with load(path, output).");
        if (!Port.isFloat(input.type()) || output.type() == null) {
            throw new IllegalArgumentException("the model takes " + input + " and gives " + output + ", but a DeepBoof "
                    + "function takes floats and gives numbers. OnnxModel runs any model.");
        }
    }

    private static Port only(List<Port> ports, String role, String advice) {
        if (ports.size() != 1) {
            throw new IllegalArgumentException("the model has " + ports.size() + " " + role + ", "
                    + ports.stream().map(Port::name).toList() + ", but a DeepBoof function has one. " + advice);
        }
        return ports.get(0);
    }

    Plan plan(int[] row) {
        int[] fewest = Plan.batchOf(Math.max(1, input.fixedBatch()), row);
        if (!input.fits(fewest) || Arrays.stream(row).anyMatch(size -> size < 1)) {
            throw new IllegalArgumentException("rows of shape " + Arrays.toString(row) + " do not fit the model's "
                    + "input " + input + ". Give its sizes without the first, which is the batch.");
        }
        input.byteSize(fewest);
        try {
            return study(Trial.madeUp(row));
        } catch (Session.RunFailed invalid) {
            // Made-up values may be invalid, as categories are. Then the first batch is the trial.
            return new Plan(row, output.fixedRow(), input.fixedBatch(), false, false);
        }
    }

    Plan study(Stock rows) {
        return new Trial(input, output, batch -> session.use(feed -> {
            feed.addCopy(input, batch);
            return (ArrowTensor) Results.of(session.allocating(feed), session.outputs, feed).get(output.name());
        })).on(rows);
    }

    /** The tensors have as many rows as each other, of the plan's shapes. */
    void run(Plan plan, Stock source, Stock target) {
        int rows = source.shape()[0];
        long rowBytes = Math.max(input.byteSize(plan.inputRow()), output.byteSize(plan.outputRow()));
        int most = plan.fixedBatch() > 0 ? plan.fixedBatch() : (int) (Port.MOST_BYTES / rowBytes);
        // With several runs, one could overwrite the input of the next.
        Stock from = rows > most && source.overlaps(target) ? source.duplicate() : source;
        session.use(feed -> {
            for (int done = 0, count; done < rows; done += count) {
                count = Math.min(most, rows - done);
                runOnce(plan, feed, from.rows(done, count), target.rows(done, count));
                feed.close();
            }
            return null;
        });
    }

    private void runOnce(Plan plan, Feed feed, Stock source, Stock target) throws OrtException {
        int rows = source.shape()[0];
        int batch = Math.max(rows, plan.fixedBatch());
        int[] shape = Plan.batchOf(batch, plan.outputRow());
        try (Feed targets = new Feed(session.buffers)) {
            if (batch > rows) {
                feed.addCopy(input, Trial.gathered(source, batch, IntStream.range(0, rows).toArray()));
            } else if (source.overlaps(target) || !feed.addInPlace(input, source, source.shape())) {
                feed.addCopy(input, source); // onnxruntime takes its output to be apart from its input.
            }
            // onnxruntime refuses memory of another shape than it expects. If the output is the input, it hands that
            // back, and leaves the given memory unwritten.
            boolean canBind = batch == rows && plan.keepsAxes() && output.fits(shape)
                    && !output.graphName().equals(input.graphName());
            if (canBind && targets.addInPlace(output, target, shape)) {
                session.writing(feed, targets);
                return;
            }
            try (OrtSession.Result result = session.allocating(feed)) {
                deliver(Results.viewOf((OnnxTensor) result.get(0), output), shape, target);
            }
        }
    }

    private void deliver(ArrowTensor result, int[] shape, Stock target) {
        if (shape[0] > 1 && !Plan.startsWith(result.getShape(), shape[0])) {
            throw Trial.notRows(output, result.getShape(), shape[0]);
        }
        if (!Plan.isSameIfSqueezed(result.getShape(), shape)) {
            throw new IllegalArgumentException("the model gave shape " + Arrays.toString(result.getShape()) + " for "
                    + "this batch, and not " + Arrays.toString(shape) + ". Its output needs one row, of a fixed shape, "
                    + "for each row of input.");
        }
        ArrowTensor given = result.reshape(shape).slice(0, 0, target.shape()[0]).reshape(target.shape());
        if (!Port.isFloat(output.type())) {
            ArrowTensor floats = ArrowTensor.allocate(ElementType.FLOAT32, target.shape());
            floats.copyFrom(given);
            try {
                Casts.requireSame(given, floats);
            } catch (IllegalArgumentException error) {
                throw new IllegalArgumentException("the model gives " + output + ", and the function's "
                        + error.getMessage() + " Run it as an OnnxModel.", error);
            }
        }
        given.copyTo(target.header());
    }
}
