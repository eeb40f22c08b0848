package pyboof.internal.layers;

import deepboof.Tensor;
import java.util.Arrays;

/** Gives each row another shape, of which one length may be -1. */
public final class Reshape<T extends Tensor<T>> extends RowFunction<T> {
    private final int[] lengths;

    public Reshape(Class<T> type, int[] lengths) {
        super(type);
        this.lengths = lengths.clone();
    }

    @Override
    public void _initialize() {
        double elements = product(shapeInput);
        int rest = (int) (elements / -product(lengths));
        int[] shape = Arrays.stream(lengths).map(length -> length == -1 ? rest : length).toArray();
        if (product(shape) != elements || Arrays.stream(shape).anyMatch(length -> length < 1)) {
            throw new IllegalArgumentException(
                    "shape " + Arrays.toString(lengths) + " cannot hold a row of " + Arrays.toString(shapeInput) + ".");
        }
        shapeOutput = shape;
    }

    /** As a double, which cannot wrap around. */
    private static double product(int[] shape) {
        return Arrays.stream(shape).asDoubleStream().reduce(1, (a, b) -> a * b);
    }

    @Override
    void change(double[] row) {
        // The elements keep their order.
    }
}
