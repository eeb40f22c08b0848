package pyboof.internal.layers;

import deepboof.Tensor;

/** Replaces each element that is at most {@code limit} with {@code value}. */
public final class Threshold<T extends Tensor<T>> extends RowFunction<T> {
    public final double limit;
    public final double value;

    public Threshold(Class<T> type, double limit, double value) {
        super(type);
        this.limit = limit;
        this.value = value;
    }

    @Override
    void change(double[] row) {
        for (int i = 0; i < row.length; i++) {
            row[i] = row[i] <= limit ? value : row[i];
        }
    }
}
