package pyboof.onnx;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import pyboof.ArrowTensor;
import pyboof.ElementType;
import pyboof.internal.pins.Pin;
import pyboof.internal.pins.Pins;
import pyboof.internal.stock.Stock;

/** Rows of a stock tensor as onnxruntime sees them for one run: pinned where they are, or else in a buffer. */
final class Operand implements AutoCloseable {
    private final Port port;
    private final Stock rows;
    private final Buffers buffers;
    private final int[] shape;
    private final Pin pin;
    private ByteBuffer bytes;
    private OnnxTensor tensor;

    /** The run has {@code batch} rows, which is more than were given if the model insists on that many. */
    Operand(Port port, Stock rows, int batch, Buffers buffers, boolean mayPin) {
        this.port = port;
        this.rows = rows;
        this.buffers = buffers;
        shape = Plan.batchOf(batch, rows.rowShape());
        boolean fitsAsItIs = port.type() == ElementType.FLOAT32 && batch == rows.shape()[0];
        pin = mayPin && fitsAsItIs ? Pins.tryPin(rows) : null;
    }

    /** Gives the tensor to read. Padding repeats the last row, so that it is valid for any model. */
    OnnxTensor openInput() throws OrtException {
        open();
        if (pin == null) {
            staged().copyFrom(rows.header());
            int rowBytes = bytes.limit() / shape[0];
            for (int row = rows.shape()[0]; row < shape[0]; row++) {
                bytes.put(row * rowBytes, bytes, (row - 1) * rowBytes, rowBytes);
            }
        }
        return tensor;
    }

    /** Gives the tensor to write. Call {@link #deliver} once it has been written. */
    OnnxTensor openOutput() throws OrtException {
        open();
        return tensor;
    }

    void deliver() {
        if (pin == null) {
            staged().copyTo(rows.header());
        }
    }

    /** Delivers an output that onnxruntime allocated. This operand must not be pinned. */
    void receive(OnnxTensor result) {
        long[] sizes = result.getInfo().getShape();
        // Axes of length 1 may have been squeezed away.
        if (!Arrays.equals(Arrays.stream(sizes).filter(size -> size != 1).toArray(),
                Arrays.stream(shape).filter(size -> size != 1).asLongStream().toArray())) {
            throw new IllegalArgumentException("the model gave shape " + Arrays.toString(sizes) + " for this batch, "
                    + "and not " + Arrays.toString(shape) + ". A function's output rows must all have one shape.");
        }
        bytes = buffers.take(port.byteSize(shape));
        bytes.put(0, result.getByteBuffer(), 0, bytes.limit());
        deliver();
    }

    private void open() throws OrtException {
        bytes = pin != null ? pin.buffer(0, port.byteSize(shape)) : buffers.take(port.byteSize(shape));
        tensor = port.bind(bytes, shape);
    }

    private ArrowTensor staged() {
        return ArrowTensor.wrap(bytes, port.type(), rows.shape());
    }

    @Override
    public void close() {
        if (tensor != null) {
            tensor.close();
        }
        if (pin != null) {
            pin.close();
        } else if (bytes != null) {
            buffers.giveBack(bytes);
        }
    }
}
