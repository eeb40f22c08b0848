package pyboof.onnx;

import ai.onnxruntime.NodeInfo;
import ai.onnxruntime.OnnxJavaType;
import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.TensorInfo;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import pyboof.ElementType;
import pyboof.internal.memory.Layout;

/**
 * A model's input or output, as its file declares it.
 *
 * @param graphName its name in the edited graph
 * @param type its element type, or null for text
 * @param bound the type that onnxruntime is told its memory has, or null if Java's API has none for it
 * @param shape its sizes, negative where they are open. Empty for a scalar, and if the file gives no rank.
 */
record Port(String graphName, ElementType type, OnnxJavaType bound, long[] shape) {
    /** onnxruntime takes a little less than the longest buffer. */
    static final int MOST_BYTES = Integer.MAX_VALUE - 64;

    private static final String TYPE_PREFIX = "ONNX_TENSOR_ELEMENT_DATA_TYPE_";
    private static final Map<String, String> RENAMED = Map.of("FLOAT", "FLOAT32", "DOUBLE", "FLOAT64");

    static Port of(NodeInfo node, String role) {
        if (node.getInfo() instanceof TensorInfo tensor) {
            String own = tensor.onnxType.name().substring(TYPE_PREFIX.length());
            String name = (node.getName().endsWith(Graph.UNSIGNED) ? "U" : "") + RENAMED.getOrDefault(own, own);
            ElementType type = Arrays.stream(ElementType.values()).filter(each -> each.name().equals(name)).findFirst()
                    .orElse(null);
            OnnxJavaType bound = own.matches("UINT\\d\\d") ? null : tensor.type;
            if ("STRING".equals(own) || type != null && (bound != null || "output".equals(role))) {
                return new Port(node.getName(), type, bound, tensor.getShape());
            }
        }
        throw new IllegalArgumentException("the model's " + role + " '" + node.getName() + "' is a " + node.getInfo()
                + ", which a tensor cannot hold. Export it as ONNX, with tensors of numbers or text as its ends.");
    }

    /** What the exporter called an input or output. */
    static String ownName(String graphName) {
        int cast = graphName.indexOf(Graph.CAST);
        return cast < 0 ? graphName : graphName.substring(0, cast);
    }

    String name() {
        return ownName(graphName);
    }

    static boolean isFloat(ElementType type) {
        return type == ElementType.FLOAT16 || type == ElementType.FLOAT32 || type == ElementType.FLOAT64;
    }

    /** The number of rows that the model insists on, or 0 if it takes any. */
    int fixedBatch() {
        return shape.length > 0 && shape[0] > 0 ? Math.toIntExact(shape[0]) : 0;
    }

    /** The shape of a row, or null if the file leaves any of it open. */
    int[] fixedRow() {
        if (shape.length == 0 || Arrays.stream(shape).skip(1).anyMatch(size -> size < 0)) {
            return null;
        }
        return Arrays.stream(shape).skip(1).mapToInt(Math::toIntExact).toArray();
    }

    boolean fits(long[] sizes) {
        return shape.length == 0 || shape.length == sizes.length
                && IntStream.range(0, sizes.length).allMatch(axis -> shape[axis] < 0 || shape[axis] == sizes[axis]);
    }

    boolean fits(int[] sizes) {
        return fits(wide(sizes));
    }

    /** The declared shape, if this many items leave only one way to fill it in. Otherwise the given one. */
    long[] unflattened(long[] given, long count) {
        long known = Arrays.stream(shape).filter(size -> size >= 0).reduce(1, (a, b) -> a * b);
        long[] filled = Arrays.stream(shape).map(size -> size < 0 ? count / Math.max(known, 1) : size).toArray();
        boolean isClear = shape.length > 0 && Arrays.stream(shape).filter(size -> size < 0).count() < 2;
        return isClear && Arrays.stream(filled).reduce(1, (a, b) -> a * b) == count ? filled : given;
    }

    static long size(int[] sizes) {
        return Layout.rowMajor(sizes, 0).size();
    }

    int byteSize(int[] sizes) {
        if (size(sizes) > MOST_BYTES / type.byteSize()) {
            throw new IllegalArgumentException("shape " + Arrays.toString(sizes) + " for " + this
                    + " passes the 2 GiB that onnxruntime exchanges with Java. Use a smaller one.");
        }
        return (int) size(sizes) * type.byteSize();
    }

    /** A tensor of this port's type on the memory of a direct buffer. */
    OnnxTensor bind(ByteBuffer bytes, int[] sizes) throws OrtException {
        return OnnxTensor.createTensor(OrtEnvironment.getEnvironment(), bytes, wide(sizes), bound);
    }

    private static long[] wide(int[] sizes) {
        long[] wide = new long[sizes.length];
        Arrays.setAll(wide, axis -> sizes[axis]);
        return wide;
    }

    @Override
    public String toString() {
        String start = "'" + name() + "' " + (type == null ? "text" : type.name().toLowerCase(Locale.ROOT));
        return shape.length == 0 ? start : Arrays.stream(shape).mapToObj(size -> size < 0 ? "?" : Long.toString(size))
                .collect(Collectors.joining(", ", start + " [", "]"));
    }
}
