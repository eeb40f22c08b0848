package pyboof.onnx;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtException;
import deepboof.Tensor;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import pyboof.ArrowTensor;
import pyboof.ElementType;
import pyboof.internal.pins.Pin;
import pyboof.internal.pins.Pins;
import pyboof.internal.stock.Stock;
import pyboof.internal.stock.StockType;

/** Tensors as onnxruntime sees them for one run: where they lie if that will do, and otherwise in reused buffers. */
final class Feed implements AutoCloseable {
    /** By their names in the graph. */
    final Map<String, OnnxTensor> tensors = new HashMap<>();

    private final Buffers buffers;
    private final List<Pin> pins = new ArrayList<>();
    private final List<ByteBuffer> borrowed = new ArrayList<>();

    Feed(Buffers buffers) {
        this.buffers = buffers;
    }

    /** Refuses a cast that would change an integer, cut off a fraction or overflow. */
    void add(Port port, Object value, boolean readsCharacters) throws OrtException {
        if (port.type() == null) {
            tensors.put(port.graphName(), Text.tensorOf(value, port, readsCharacters));
        } else if (value instanceof ArrowTensor tensor) {
            add(port, tensor);
        } else if (value instanceof Tensor<?> tensor) {
            add(port, tensor);
        } else {
            throw new IllegalArgumentException((value == null ? "null" : "a " + value.getClass().getTypeName())
                    + " is no tensor that can be read. Pass an ArrowTensor or one of DeepBoof's tensors.");
        }
    }

    private void add(Port port, ArrowTensor tensor) throws OrtException {
        port.byteSize(tensor.getShape());
        ArrowTensor ready = tensor;
        if (!tensor.isContiguous()) {
            ready = borrow(tensor.elementType(), tensor.getShape());
            ready.copyFrom(tensor);
        }
        if (tensor.elementType() != port.type()) {
            ArrowTensor cast = borrow(port.type(), tensor.getShape());
            cast.copyFrom(ready);
            Casts.requireSame(ready, cast);
            ready = cast;
        } else if (port.type() == ElementType.BOOL) {
            ready = asZerosAndOnes(ready);
        }
        tensors.put(port.graphName(), port.bind(ready.byteBuffer(), ready.getShape()));
    }

    /** Any byte but 0 is true, and Pillow writes 255, but onnxruntime computes with the byte. */
    private ArrowTensor asZerosAndOnes(ArrowTensor flags) {
        ByteBuffer given = flags.byteBuffer();
        int bits = 0;
        for (int at = 0; at < given.limit(); at++) {
            bits |= given.get(at);
        }
        if ((bits & ~1) == 0) {
            return flags;
        }
        ArrowTensor copy = borrow(ElementType.BOOL, flags.getShape());
        ByteBuffer made = copy.byteBuffer();
        for (int at = 0; at < given.limit(); at++) {
            made.put(at, (byte) (given.get(at) == 0 ? 0 : 1));
        }
        return copy;
    }

    private void add(Port port, Tensor<?> tensor) throws OrtException {
        if (StockType.of(tensor) == null) {
            add(port, readOneByOne(tensor));
            return;
        }
        Stock stock = Stock.of(tensor);
        if (!addInPlace(port, stock, stock.shape())) {
            add(port, copyOf(stock, stock.type().element));
        }
    }

    /** False if it has the wrong type, or cannot be pinned. */
    boolean addInPlace(Port port, Stock stock, int[] shape) throws OrtException {
        int bytes = port.byteSize(shape);
        Pin pin = port.type() == stock.type().element ? Pins.tryPin(stock) : null;
        if (pin != null) {
            pins.add(pin);
            tensors.put(port.graphName(), port.bind(pin.buffer(0, bytes), shape));
        }
        return pin != null;
    }

    /** Casts without a check. */
    void addCopy(Port port, Stock stock) throws OrtException {
        add(port, copyOf(stock, port.type()));
    }

    private ArrowTensor copyOf(Stock stock, ElementType type) {
        ArrowTensor copy = borrow(type, stock.shape());
        copy.copyFrom(stock.header());
        return copy;
    }

    private ArrowTensor readOneByOne(Tensor<?> tensor) {
        ArrowTensor copy = borrow(ElementType.FLOAT64, tensor.getShape());
        int[] at = copy.createCoor();
        for (long left = copy.size(); left > 0; left--) {
            copy.setDouble(tensor.getDouble(at), at);
            for (int axis = at.length - 1; axis >= 0 && ++at[axis] == copy.length(axis); axis--) {
                at[axis] = 0;
            }
        }
        return copy;
    }

    private ArrowTensor borrow(ElementType type, int[] shape) {
        if (Port.size(shape) > Port.MOST_BYTES / type.byteSize()) {
            return ArrowTensor.allocate(type, shape);
        }
        ByteBuffer bytes = buffers.take((int) Port.size(shape) * type.byteSize());
        borrowed.add(0, bytes); // So that the next run takes them in the same order.
        return ArrowTensor.wrap(bytes, type, shape);
    }

    /** Leaves it empty, for another run. */
    @Override
    public void close() {
        tensors.values().forEach(OnnxTensor::close);
        pins.forEach(Pin::close);
        borrowed.forEach(buffers::giveBack);
        tensors.clear();
        pins.clear();
        borrowed.clear();
    }
}
