package pyboof.onnx;

import deepboof.Function;
import deepboof.tensors.Tensor_F32;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import pyboof.internal.stock.Stock;

/**
 * An ONNX model of one float input and one output, run by onnxruntime as a DeepBoof function.
 *
 * <p>Axis 0 is the batch, and callers may pass any number of rows, even to a model whose batch size is fixed. Where
 * the JVM can pin and JNA is on the class path, onnxruntime works on the tensors' own arrays. Otherwise they are
 * copied through buffers that are reused. Any number of threads may call one function at once.
 *
 * <pre>{@code
 * try (OnnxFunction model = OnnxFunction.load(Path.of("resnet18.onnx"))) {
 *     model.initialize(3, 224, 224);
 *     model.forward(images, scores);
 * }
 * }</pre>
 */
public final class OnnxFunction implements Function<Tensor_F32>, AutoCloseable {
    private final Session session;
    private final Rows model;
    /** Null until the input's shape is known. */
    private volatile Plan plan;

    private OnnxFunction(Session session) {
        this.session = session;
        model = new Rows(session);
        if (model.input.fixedRow() != null) {
            initialize(model.input.fixedRow());
        }
    }

    /**
     * Loads a model. If the file gives every size of its input but the batch's, the function is ready for use.
     * Otherwise call {@link #initialize}.
     *
     * @param model an ONNX or .ort file in any file system, with any files of weights beside it
     * @return the function
     * @throws IOException if the file is missing or damaged, or onnxruntime cannot load it
     * @throws IllegalArgumentException if the model does not take one float tensor and give one tensor of numbers
     * @throws IllegalStateException if onnxruntime is not on the class path
     */
    public static OnnxFunction load(Path model) throws IOException {
        return load(model, null);
    }

    /**
     * Loads a model that may have several outputs, as {@link #load(Path)} does.
     *
     * @param model an ONNX or .ort file
     * @param output the name of the output that the function is to give, or null for the only one
     * @return the function
     * @throws IOException if the file is missing or damaged, or onnxruntime cannot load it
     */
    public static OnnxFunction load(Path model, String output) throws IOException {
        OnnxModel.requireOnnxruntime();
        Session session = Session.open(ModelFile.read(model), output);
        try {
            return new OnnxFunction(session);
        } catch (RuntimeException error) {
            session.close();
            throw error;
        }
    }

    /**
     * Sets the input's shape, and runs the model on three made-up rows to learn the output's.
     *
     * @param shapeInput the shape of one row, without the batch axis
     * @throws IllegalArgumentException if the model cannot take that shape
     */
    @Override
    public void initialize(int... shapeInput) {
        int[] row = shapeInput.clone();
        Plan known = plan;
        if (known == null || !Arrays.equals(known.inputRow(), row)) {
            plan = model.plan(row);
        }
    }

    /**
     * Runs the model on a batch.
     *
     * @param input any number of rows
     * @param output as many rows of {@link #getOutputShape}. It may be the input, or overlap it.
     * @throws IllegalArgumentException if a shape is wrong, or the model fails on these values
     * @throws IllegalStateException if the function is closed, or not initialized
     */
    @Override
    public void forward(Tensor_F32 input, Tensor_F32 output) {
        Plan known = initialized();
        Stock source = Stock.of(input);
        Stock target = Stock.of(output);
        int rows = Arrays.equals(source.shape(), known.inputRow()) ? 1 : source.shape()[0];
        requireShape("input", source, rows, known.inputRow());
        if (!known.isChecked() && rows > 0) {
            known = model.study(source);
            plan = known;
        }
        requireShape("output", target, rows, outputRow(known));
        model.run(known, source, target);
    }

    private static int[] outputRow(Plan plan) {
        if (plan.outputRow() == null) {
            throw new IllegalStateException("the output's shape is not known yet, since the model fails on made-up "
                    + "values. Call forward on a real batch first.");
        }
        return plan.shownRow();
    }

    private static void requireShape(String role, Stock tensor, int rows, int[] row) {
        int[] wanted = Plan.batchOf(rows, row);
        if (!Arrays.equals(tensor.shape(), wanted)) {
            throw new IllegalArgumentException("the " + role + " has shape " + Arrays.toString(tensor.shape())
                    + ", but the model needs " + Arrays.toString(wanted) + ", in which axis 0 is the batch.");
        }
    }

    private Plan initialized() {
        Plan known = plan;
        if (known == null) {
            throw new IllegalStateException("the model's input " + model.input
                    + " has sizes that the file leaves open. Call initialize with the shape of one row.");
        }
        return known;
    }

    /** {@return the shape of one row of the output} */
    @Override
    public int[] getOutputShape() {
        return outputRow(initialized());
    }

    /**
     * Does nothing, since the model holds its own weights.
     *
     * @param parameters an empty list
     */
    @Override
    public void setParameters(List<Tensor_F32> parameters) {
        if (parameters != null && !parameters.isEmpty()) {
            throw new IllegalArgumentException("an ONNX model holds its own weights, but " + parameters.size()
                    + " parameters were given. Pass an empty list.");
        }
    }

    /** {@return an empty list} */
    @Override
    public List<Tensor_F32> getParameters() {
        return List.of();
    }

    /** {@return an empty list} */
    @Override
    public List<int[]> getParameterShapes() {
        return List.of();
    }

    @Override
    public Class<Tensor_F32> getTensorType() {
        return Tensor_F32.class;
    }

    /** Waits for the calls in flight, and frees the model's threads and memory. Closing again does nothing. */
    @Override
    public void close() {
        session.close();
    }

    @Override
    public String toString() {
        return "OnnxFunction(" + session + ")";
    }
}
