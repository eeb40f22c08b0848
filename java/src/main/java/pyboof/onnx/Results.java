package pyboof.onnx;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import pyboof.ArrowTensor;
import pyboof.internal.pacing.Gauge;
import pyboof.internal.pacing.Releases;

/** Turns what onnxruntime has allocated for a run's outputs into tensors. */
final class Results {
    /** A result lies in the session's arena, and keeps all of it alive. So a small one is copied. */
    private static final int COPIED_BYTES = 64 << 10;
    /** Gives a tensor's own memory, where the public methods give copies. Null in a release that lacks it. */
    private static final Method OWN_BUFFER = Arrays.stream(OnnxTensor.class.getDeclaredMethods())
            .filter(method -> "getBuffer".equals(method.getName()) && method.getParameterCount() == 0
                    && method.getReturnType() == ByteBuffer.class && method.trySetAccessible())
            .findFirst().orElse(null);

    private Results() {
    }

    /** Takes over the result. An output that is one of the inputs lies in the caller's memory, and is copied. */
    static Map<String, Object> of(OrtSession.Result result, List<Port> outputs, Feed feed) throws OrtException {
        Map<String, Object> values = new LinkedHashMap<>();
        boolean[] isKept = new boolean[outputs.size()];
        try {
            for (int i = 0; i < isKept.length; i++) {
                Port port = outputs.get(i);
                OnnxTensor tensor = (OnnxTensor) result.get(i);
                if (port.type() == null) {
                    values.put(port.name(), Text.valuesOf(tensor));
                    continue;
                }
                ByteBuffer bytes = bytesOf(tensor, port);
                ArrowTensor view = ArrowTensor.wrap(bytes, port.type(), shapeOf(tensor));
                boolean keeps = bytes.capacity() > COPIED_BYTES && !feed.tensors.containsKey(port.graphName());
                if (keeps) {
                    freeWith(bytes, tensor);
                    isKept[i] = true;
                    Gauge.VECTORS.add(bytes.capacity());
                }
                values.put(port.name(), keeps ? view : view.copy());
            }
            return values;
        } finally {
            for (int i = 0; i < isKept.length; i++) {
                if (!isKept[i]) {
                    result.get(i).close();
                }
            }
        }
    }

    private static void freeWith(ByteBuffer bytes, OnnxTensor tensor) {
        int size = bytes.capacity();
        new Releases.Claim(() -> {
            tensor.close();
            Gauge.VECTORS.subtract(size);
        }).heldBy(bytes);
    }

    /** It must not be used after the tensor has been closed. */
    static ArrowTensor viewOf(OnnxTensor tensor, Port port) {
        return ArrowTensor.wrap(bytesOf(tensor, port), port.type(), shapeOf(tensor));
    }

    private static int[] shapeOf(OnnxTensor tensor) {
        long[] sizes = tensor.getInfo().getShape();
        int[] shape = new int[sizes.length];
        Arrays.setAll(shape, axis -> Math.toIntExact(sizes[axis]));
        return shape;
    }

    private static ByteBuffer bytesOf(OnnxTensor tensor, Port port) {
        int size = port.byteSize(shapeOf(tensor));
        if (size == 0 || OWN_BUFFER == null) {
            ByteBuffer copy = ByteBuffer.allocateDirect(size).order(ByteOrder.nativeOrder());
            return size == 0 ? copy : copy.put(0, tensor.getByteBuffer(), 0, size);
        }
        try {
            return ((ByteBuffer) OWN_BUFFER.invoke(tensor)).order(ByteOrder.nativeOrder());
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException("onnxruntime did not give the memory of " + port + ".", error);
        }
    }
}
