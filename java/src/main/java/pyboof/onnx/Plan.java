package pyboof.onnx;

import java.util.Arrays;

/**
 * How to run a model on rows of one shape.
 *
 * @param inputRow the shape of a row of input
 * @param outputRow the shape of a row of output, as the model gives it. Null if that is not known yet.
 * @param fixedBatch the number of rows that every run must have, or 0 if any will do
 * @param keepsAxes false if the batch axis, or another of length 1, is squeezed away in some runs
 * @param isChecked false until a trial has had distinct rows
 */
record Plan(int[] inputRow, int[] outputRow, int fixedBatch, boolean keepsAxes, boolean isChecked) {
    /** A row with no axes gets one, as DeepBoof needs. */
    int[] shownRow() {
        return outputRow.length == 0 ? new int[] {1} : outputRow.clone();
    }

    static int[] batchOf(int rows, int[] row) {
        int[] shape = new int[row.length + 1];
        shape[0] = rows;
        System.arraycopy(row, 0, shape, 1, row.length);
        return shape;
    }

    static boolean startsWith(int[] shape, int rows) {
        return shape.length > 0 && shape[0] == rows;
    }

    /** A batch of 1 may have had its axis squeezed away. */
    static int[] rowOf(int[] shape, int rows) {
        return startsWith(shape, rows) ? Arrays.copyOfRange(shape, 1, shape.length) : shape;
    }

    static boolean isSameIfSqueezed(int[] one, int[] other) {
        return Arrays.equals(one, other) || Arrays.equals(Arrays.stream(one).filter(size -> size != 1).toArray(),
                Arrays.stream(other).filter(size -> size != 1).toArray());
    }
}
