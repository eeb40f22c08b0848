package pyboof.onnx;

import deepboof.tensors.Tensor_F32;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import pyboof.ArrowTensor;
import pyboof.ElementType;
import pyboof.internal.stock.Stock;

/**
 * Runs a few rows together and apart, since what a file says of its output is often wrong. pyboof/nn/_onnx/rows.py does
 * the same, and tests/test_onnx_cases.py holds the two to one table of cases.
 *
 * @param input the model's input
 * @param output its output
 * @param model runs it once
 */
record Trial(Port input, Port output, Function<Stock, ArrowTensor> model) {
    static final int ROWS = 3;

    private static final int SEARCHED_ROWS = 256;
    /** As a share of a row's largest value. Sums in another order stay well below it. */
    private static final double TOLERANCE = 1e-3;
    private static final double FLOAT16_TOLERANCE = 1e-2;

    /** Three rows of different ranges. No value is under 1, since a model may divide by one. */
    static Stock madeUp(int[] row) {
        Tensor_F32 rows = new Tensor_F32(Plan.batchOf(ROWS, row));
        int size = (int) Port.size(row);
        for (int number = 0, range = 1; number < ROWS; number++, range *= 3) {
            for (int i = 0; i < size; i++) {
                rows.d[number * size + i] = (float) (1 + (i % 11 * 7 + 3 * number) % 11 / 11.0 * range);
            }
        }
        return Stock.of(rows);
    }

    /** These rows, with the last repeated until there are enough, since a model may be undefined on zeros. */
    static Stock gathered(Stock rows, int least, int... places) {
        Tensor_F32 result = new Tensor_F32(Plan.batchOf(Math.max(least, places.length), rows.rowShape()));
        int size = (int) Port.size(rows.rowShape());
        for (int row = 0; row < result.length(0); row++) {
            int place = places[Math.min(row, places.length - 1)];
            System.arraycopy(rows.array(), rows.start() + place * size, result.d, row * size, size);
        }
        return Stock.of(result);
    }

    /** The places of the first few rows that differ from each other. */
    private static int[] distinct(Stock rows) {
        List<Integer> places = new ArrayList<>();
        List<float[]> seen = new ArrayList<>();
        for (int place = 0; place < Math.min(rows.shape()[0], SEARCHED_ROWS) && places.size() < ROWS; place++) {
            float[] row = (float[]) gathered(rows, 1, place).array();
            if (seen.stream().noneMatch(other -> Arrays.equals(other, row))) {
                seen.add(row);
                places.add(place);
            }
        }
        return places.stream().mapToInt(Integer::intValue).toArray();
    }

    /** Throws RunFailed if the rows are no valid input. */
    Plan on(Stock rows) {
        int fixed = input.fixedBatch();
        int least = Math.max(fixed, 1);
        int count = fixed == 0 ? ROWS : fixed;
        int[] places = IntStream.of(distinct(rows)).limit(count).toArray();
        List<ArrowTensor> apart = IntStream.of(places).mapToObj(at -> model.apply(gathered(rows, least, at))).toList();
        ArrowTensor together = count == 1 ? null : together(gathered(rows, count, places));
        int[] alone = apart.get(0).getShape();
        // The axis may be declared free, although a node has the traced batch of 1 built in.
        if (together == null || fixed == 0 && Plan.startsWith(together.getShape(), 1)
                && together.size() == count * apart.get(0).size()) {
            return new Plan(rows.rowShape(), Plan.rowOf(alone, 1), 1, Plan.startsWith(alone, 1), true);
        }
        check(together, apart, least, count);
        int[] shape = together.getShape();
        return new Plan(rows.rowShape(), Plan.rowOf(shape, count), fixed, alone.length == shape.length,
                places.length > 1);
    }

    /** Null if the model runs only on one row at a time. */
    private ArrowTensor together(Stock rows) {
        if (input.fixedBatch() > 0) {
            return model.apply(rows);
        }
        try {
            return Port.size(rows.shape()) > Port.MOST_BYTES / input.type().byteSize() ? null : model.apply(rows);
        } catch (Session.RunFailed tracedBatch) {
            return null;
        }
    }

    private void check(ArrowTensor together, List<ArrowTensor> apart, int least, int count) {
        int[] shape = together.getShape();
        int[] wanted = Plan.batchOf(least, Plan.rowOf(shape, count));
        // A batch of 1 may have had axes of length 1 squeezed away.
        boolean isShaped = apart.stream().allMatch(one -> one.getDimension() == shape.length ? one.isShape(wanted)
                : Plan.isSameIfSqueezed(one.getShape(), wanted));
        if (!Plan.startsWith(shape, count) || !isShaped) {
            throw notRows(output, shape, count);
        }
        if (isRowsAlong(0, together, apart, least)) {
            return;
        }
        if (IntStream.range(1, shape.length).anyMatch(axis -> isRowsAlong(axis, together, apart, least))) {
            throw notRows(output, shape, count);
        }
        System.getLogger("pyboof").log(System.Logger.Level.WARNING, "the model's output '" + output.name() + "' for "
                + "one row depends on the other rows of its batch, or is random. So results will vary with how rows "
                + "are batched. The usual causes are a recurrent model whose axis 0 is time, and dynamic "
                + "quantisation.");
    }

    static IllegalArgumentException notRows(Port output, int[] shape, int count) {
        return new IllegalArgumentException("the model's output '" + output.name() + "' has shape "
                + Arrays.toString(shape) + " for a batch of " + count + ", and that is not one row for each row of "
                + "input, with the batch as axis 0. Export it so, or run it as an OnnxModel.");
    }

    /** Whether each row gave the same alone, in a run of so many rows, as beside the others. */
    private boolean isRowsAlong(int axis, ArrowTensor together, List<ArrowTensor> apart, int batch) {
        return together.length(axis) >= apart.size() && IntStream.range(0, apart.size()).allMatch(place -> agree(
                valuesOf(batch == 1 ? apart.get(place) : apart.get(place).slice(axis, 0, 1)),
                valuesOf(together.slice(axis, place, place + 1))));
    }

    private static double[] valuesOf(ArrowTensor tensor) {
        ArrowTensor wide = ArrowTensor.allocate(ElementType.FLOAT64, tensor.getShape());
        wide.copyFrom(tensor);
        double[] values = new double[(int) wide.size()];
        wide.doubleBuffer().get(values);
        return values;
    }

    private boolean agree(double[] one, double[] other) {
        double share = output.type() == ElementType.FLOAT16 ? FLOAT16_TOLERANCE : TOLERANCE;
        double largest = Arrays.stream(one).filter(Double::isFinite).map(Math::abs).max().orElse(0);
        double most = Port.isFloat(output.type()) ? share * Math.max(largest, TOLERANCE) : 0;
        return one.length == other.length && IntStream.range(0, one.length)
                .allMatch(i -> Double.compare(one[i], other[i]) == 0 || Math.abs(one[i] - other[i]) <= most);
    }
}
