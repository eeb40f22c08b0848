package pyboof.onnx;

import java.util.Arrays;
import java.util.function.UnaryOperator;
import pyboof.internal.memory.Layout;

/**
 * How to run a model on rows of one shape. It comes from trial runs, since what a file says is often incomplete
 * or wrong.
 *
 * @param inputRow the shape of a row of input
 * @param outputRow the shape of a row of output
 * @param fixedBatch the number of rows that every run must have, or 0 if any will do
 * @param mostRows the most rows that one run may have
 * @param bindsOutput whether onnxruntime can write to memory that it is given, or else has to allocate the output
 */
record Plan(int[] inputRow, int[] outputRow, int fixedBatch, int mostRows, boolean bindsOutput) {
    /** The trial runs the model on an input of some shape, and gives the output's. */
    static Plan measure(Port input, Port output, int[] inputRow, UnaryOperator<int[]> trial) {
        if (!input.acceptsRow(inputRow) || Arrays.stream(inputRow).anyMatch(size -> size < 1)) {
            throw new IllegalArgumentException("rows of shape " + Arrays.toString(inputRow) + " do not fit the "
                    + "model's input " + input + ". Give its sizes without the first, which is the batch.");
        }
        int fixedBatch = input.fixedBatch();
        int fewest = Math.max(1, fixedBatch);
        int inputRoom = input.rowsInOneBuffer(inputRow, fewest);
        int[] first = trial.apply(batchOf(fewest, inputRow));
        int[] last = first;
        if (fixedBatch == 0) {
            last = inputRoom < 2 ? null : tryTwoRows(inputRow, trial);
            if (last == null) {
                fixedBatch = 1;
                last = first;
            }
        }
        int rows = fixedBatch == 0 ? 2 : fixedBatch;
        int[] outputRow = rowOf(last, rows);
        if (size(first) != fewest * size(outputRow) || size(last) != rows * size(outputRow)) {
            throw new IllegalArgumentException("the model gives shape " + Arrays.toString(last) + " for a batch of "
                    + rows + ", but a function gives one row for each. Export it with the batch as axis 0.");
        }
        int room = Math.min(inputRoom, output.rowsInOneBuffer(outputRow, fewest));
        boolean keepsAxes = Arrays.equals(first, batchOf(fewest, outputRow))
                && Arrays.equals(last, batchOf(rows, outputRow));
        // If the output is the input, onnxruntime hands that back and leaves the given memory unwritten.
        boolean binds = keepsAxes && output.canBind(fixedBatch, outputRow) && !output.name().equals(input.name());
        return new Plan(inputRow, outputRow, fixedBatch, fixedBatch == 0 ? room : fixedBatch, binds);
    }

    /** Null if the batch axis is declared free, but the batch of 1 that was traced is built into some node. */
    private static int[] tryTwoRows(int[] inputRow, UnaryOperator<int[]> trial) {
        try {
            return trial.apply(batchOf(2, inputRow));
        } catch (IllegalArgumentException failed) {
            return null;
        }
    }

    /** A batch of 1 may have had its axis squeezed away. A row with no axes gets one, as DeepBoof needs. */
    private static int[] rowOf(int[] shape, int rows) {
        boolean hasBatchAxis = shape.length > 0 && shape[0] == rows;
        int[] row = hasBatchAxis ? Arrays.copyOfRange(shape, 1, shape.length) : shape;
        return row.length == 0 ? new int[] {1} : row;
    }

    static int[] batchOf(int rows, int[] row) {
        int[] shape = new int[row.length + 1];
        shape[0] = rows;
        System.arraycopy(row, 0, shape, 1, row.length);
        return shape;
    }

    static long size(int[] shape) {
        return Layout.rowMajor(shape, 0).size();
    }
}
