package pyboof.internal.workers;

import deepboof.Tensor;
import java.util.Arrays;
import java.util.List;
import pyboof.ArrowTensor;
import pyboof.ElementType;
import pyboof.internal.access.Tensors;
import pyboof.internal.libraries.Kind;
import pyboof.internal.libraries.Region;
import pyboof.internal.memory.Layout;
import pyboof.internal.memory.View;
import pyboof.internal.stock.Stock;
import pyboof.internal.stock.StockType;
import pyboof.internal.values.Encoder;
import pyboof.internal.values.Lambda;

/**
 * A tensor or an array among a call's arguments.
 *
 * @param owner the primitive array, or the Memory, that the elements lie in
 * @param type what they are
 * @param layout where they lie
 * @param readOnly whether writes are refused
 * @param javaClass the tensor's class, or nothing for an array
 */
record Elements(Object owner, ElementType type, Layout layout, boolean readOnly, String javaClass) {
    static Elements of(Object side, Object original) {
        if (side instanceof ArrowTensor tensor) {
            View view = Tensors.viewOf(tensor);
            return new Elements(view.memory(), view.type(), view.layout(), view.readOnly(), "pyboof.ArrowTensor");
        }
        if (side instanceof Tensor<?> tensor && StockType.of(tensor) != null) {
            Stock stock = Stock.of(tensor);
            Layout layout = Layout.rowMajor(stock.shape(), stock.start());
            return new Elements(stock.array(), stock.type().element, layout, false, tensor.getClass().getName());
        }
        if (side instanceof Encoder.SharedArray array) {
            Region region = Kind.regionOf(array.array());
            return new Elements(region.array(), region.type(), region.layout(), false, "");
        }
        throw new IllegalArgumentException((original instanceof Lambda ? "a Java function" : "a "
                + original.getClass().getName()) + " cannot go to a worker, which has no Java. Pass plain data, such "
                + "as a record, a List or an Instant, or a tensor, a primitive array or a table.");
    }

    /** Describes them to a worker. The source is the path of an allocation, or the number of a copy. */
    List<Object> at(Object source, long first, long[] strides) {
        return List.of("tensor", source, layout.size() == 0 ? 0 : first * type.byteSize(), type.ordinal(),
                Arrays.stream(layout.shape()).boxed().toList(), Arrays.stream(strides).boxed().toList(), readOnly,
                javaClass);
    }
}
