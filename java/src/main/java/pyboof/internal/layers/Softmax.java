package pyboof.internal.layers;

import deepboof.Tensor;

/** Softmax, or its logarithm, along the first or the last axis of a row. */
public final class Softmax<T extends Tensor<T>> extends RowFunction<T> {
    public final boolean isLog;
    public final boolean alongFirstAxis;

    public Softmax(Class<T> type, boolean isLog, boolean alongFirstAxis) {
        super(type);
        this.isLog = isLog;
        this.alongFirstAxis = alongFirstAxis;
    }

    @Override
    void change(double[] row) {
        int length = shapeInput[alongFirstAxis ? 0 : shapeInput.length - 1];
        int step = alongFirstAxis ? row.length / length : 1;
        for (int lane = 0; lane < row.length / length; lane++) {
            normalise(row, alongFirstAxis ? lane : lane * length, step, length);
        }
    }

    private void normalise(double[] row, int start, int step, int length) {
        // Subtracting the largest value changes no result, and keeps exp from overflowing.
        double largest = Double.NEGATIVE_INFINITY;
        for (int i = 0; i < length; i++) {
            largest = Math.max(largest, row[start + i * step]);
        }
        double sum = 0;
        for (int i = 0; i < length; i++) {
            sum += Math.exp(row[start + i * step] - largest);
        }
        double logOfSum = Math.log(sum);
        for (int i = 0; i < length; i++) {
            double shifted = row[start + i * step] - largest;
            row[start + i * step] = isLog ? shifted - logOfSum : Math.exp(shifted) / sum;
        }
    }

    @Override
    public String toString() {
        return isLog ? "LogSoftmax" : "Softmax";
    }
}
