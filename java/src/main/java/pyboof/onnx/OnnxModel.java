package pyboof.onnx;

import java.io.IOException;
import java.io.NotSerializableException;
import java.io.Serializable;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import pyboof.internal.OptionalJars;

/**
 * An ONNX or .ort model with any number of inputs and outputs, in their own types, which onnxruntime runs. Any number
 * of threads may run it at once. It is serialized with its weights, so a Spark closure can hold it.
 *
 * <pre>{@code
 * try (OnnxModel model = OnnxModel.load(Path.of("classifier.onnx"))) {
 *     Map<String, Object> results = model.run(Map.of("features", rows, "city", new String[] {"Oslo"}));
 *     ArrowTensor probabilities = (ArrowTensor) results.get("output_probability");
 * }
 * }</pre>
 */
public final class OnnxModel implements AutoCloseable, Serializable {
    private static final long serialVersionUID = 1L;

    private final transient Session session;
    /** Null once closed, and if the weights are too large to lie inside the model. */
    private transient volatile Message content;

    private record Stored(byte[] content) implements Serializable {
        private Object readResolve() throws IOException {
            return load(content);
        }
    }

    private OnnxModel(ModelFile file) throws IOException {
        content = file.sideFolder == null ? file.content.fields().joined() : null;
        session = Session.open(file, null);
    }

    /**
     * Loads a model.
     *
     * @param model a file in any file system, a jar's included, with any files of weights beside it
     * @return the model
     * @throws IOException if the file is missing or damaged, or onnxruntime cannot load it
     * @throws IllegalArgumentException if an input or output is not a tensor of numbers or text
     * @throws IllegalStateException if onnxruntime is not on the class path
     */
    public static OnnxModel load(Path model) throws IOException {
        requireOnnxruntime();
        return new OnnxModel(ModelFile.read(model));
    }

    /**
     * Loads a model that has its weights inside it.
     *
     * @param model the content of its file
     * @return the model
     * @throws IOException if the content is damaged, or onnxruntime cannot load it
     */
    public static OnnxModel load(byte[] model) throws IOException {
        requireOnnxruntime();
        return new OnnxModel(ModelFile.of(model));
    }

    static void requireOnnxruntime() {
        OptionalJars.require("ai.onnxruntime.OrtSession", "com.microsoft.onnxruntime:onnxruntime", "an ONNX model");
    }

    /** {@return the names of the inputs} */
    public List<String> inputs() {
        return session.inputs.stream().map(Port::name).toList();
    }

    /** {@return the names of the outputs} */
    public List<String> outputs() {
        return session.outputs.stream().map(Port::name).toList();
    }

    /**
     * Runs the model once. A contiguous tensor of the right type is used in place. Any other is cast, unless that would
     * change an integer or cut off a fraction.
     *
     * @param inputs by name, an {@code ArrowTensor} or a DeepBoof tensor, or a {@code String[]} for text
     * @return by name, an {@code ArrowTensor}, or for text a {@code String[]} in row-major order. They stay valid after
     *     {@link #close}.
     * @throws IllegalArgumentException if an input is missing, unknown or unfit, or the model fails on its values
     * @throws IllegalStateException if the model is closed
     */
    public Map<String, Object> run(Map<String, ?> inputs) {
        return session.run(Objects.requireNonNull(inputs, "the inputs are null"));
    }

    /** Waits for the runs in flight, and frees the model's threads and memory. Closing again does nothing. */
    @Override
    public void close() {
        content = null;
        session.close();
    }

    /**
     * Is serialized in place of the model.
     *
     * @return the content of the model's file
     * @throws NotSerializableException if it is closed, or has over 2 GiB
     */
    private Object writeReplace() throws NotSerializableException {
        Message kept = content;
        if (kept == null) {
            throw new NotSerializableException(session.name + " is closed, or has over 2 GiB. Load it where it runs.");
        }
        byte[] bytes = new byte[kept.bytes().limit()];
        kept.bytes().get(0, bytes);
        return new Stored(bytes);
    }

    @Override
    public String toString() {
        return "OnnxModel(" + session + ")";
    }
}
