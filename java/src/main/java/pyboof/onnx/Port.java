package pyboof.onnx;

import ai.onnxruntime.NodeInfo;
import ai.onnxruntime.OnnxJavaType;
import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.TensorInfo;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import pyboof.ElementType;

/**
 * A model's input or output, as its file declares it.
 *
 * @param name its name in the graph
 * @param type its element type
 * @param shape its sizes, negative where they are symbolic. Empty if the file gives no rank.
 */
record Port(String name, ElementType type, long[] shape) {
    /** The types that onnxruntime's Java API can make a tensor of. */
    private static final Map<ElementType, OnnxJavaType> BINDABLE = Map.of(
            ElementType.FLOAT16, OnnxJavaType.FLOAT16,
            ElementType.FLOAT32, OnnxJavaType.FLOAT,
            ElementType.FLOAT64, OnnxJavaType.DOUBLE,
            ElementType.INT32, OnnxJavaType.INT32,
            ElementType.INT64, OnnxJavaType.INT64);
    private static final Set<ElementType> FLOATS =
            Set.of(ElementType.FLOAT16, ElementType.FLOAT32, ElementType.FLOAT64);
    /** onnxruntime takes a little less than the longest buffer. */
    private static final int MOST_BYTES = Integer.MAX_VALUE - 64;

    /** onnxruntime has already left out any weights that the file lists among its inputs. */
    static Port input(Map<String, NodeInfo> inputs) {
        Port port = only("input", inputs);
        if (!FLOATS.contains(port.type)) {
            throw new IllegalArgumentException("the model's input " + port + " holds " + port.type
                    + ". Export it with a float input.");
        }
        return port;
    }

    static Port output(Map<String, NodeInfo> outputs) {
        return only("output", outputs);
    }

    private static Port only(String role, Map<String, NodeInfo> nodes) {
        if (nodes.size() != 1) {
            throw new IllegalArgumentException("the model has " + nodes.size() + " " + role + "s, " + nodes.keySet()
                    + ", but a DeepBoof function has one. Export it with one, or use onnxruntime directly.");
        }
        NodeInfo node = nodes.values().iterator().next();
        if (node.getInfo() instanceof TensorInfo tensor && typeOf(tensor) != null) {
            return new Port(node.getName(), typeOf(tensor), tensor.getShape());
        }
        throw new IllegalArgumentException("the model's " + role + " '" + node.getName() + "' is a " + node.getInfo()
                + ", which a DeepBoof tensor cannot hold. Export it with a float tensor as its " + role + ".");
    }

    private static ElementType typeOf(TensorInfo tensor) {
        return switch (tensor.onnxType) {
            case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16 -> ElementType.FLOAT16;
            case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT -> ElementType.FLOAT32;
            case ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE -> ElementType.FLOAT64;
            case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8 -> ElementType.INT8;
            case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16 -> ElementType.INT16;
            case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32 -> ElementType.INT32;
            case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64 -> ElementType.INT64;
            case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8 -> ElementType.UINT8;
            case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16 -> ElementType.UINT16;
            case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32 -> ElementType.UINT32;
            case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64 -> ElementType.UINT64;
            case ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL -> ElementType.BOOL;
            default -> null;
        };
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

    boolean acceptsRow(int[] row) {
        return shape.length == 0 || shape.length == row.length + 1
                && IntStream.range(0, row.length).allMatch(axis -> shape[axis + 1] < 0 || shape[axis + 1] == row[axis]);
    }

    /** onnxruntime refuses memory for an output whose true shape is not what the file declares. */
    boolean canBind(int batch, int[] row) {
        return BINDABLE.containsKey(type) && acceptsRow(row) && (fixedBatch() == 0 || fixedBatch() == batch);
    }

    /** How many rows of this shape onnxruntime can take at once, which has to be at least {@code needed}. */
    int rowsInOneBuffer(int[] row, int needed) {
        int rows = (int) (MOST_BYTES / Math.max(1, Plan.size(row) * type.byteSize()));
        if (rows < needed) {
            throw new IllegalArgumentException("shape " + Arrays.toString(Plan.batchOf(needed, row)) + " for " + this
                    + " passes the 2 GiB that onnxruntime exchanges with Java. Use smaller rows.");
        }
        return rows;
    }

    int byteSize(int[] sizes) {
        return Math.toIntExact(Plan.size(sizes) * type.byteSize());
    }

    /** A tensor of this port's type on the memory of a direct buffer. */
    OnnxTensor bind(ByteBuffer bytes, int[] sizes) throws OrtException {
        long[] wide = Arrays.stream(sizes).asLongStream().toArray();
        return OnnxTensor.createTensor(OrtEnvironment.getEnvironment(), bytes, wide, BINDABLE.get(type));
    }

    @Override
    public String toString() {
        return Arrays.stream(shape).mapToObj(size -> size < 0 ? "?" : Long.toString(size))
                .collect(Collectors.joining(", ", "'" + name + "' [", "]"));
    }
}
