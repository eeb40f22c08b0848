package pyboof;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static pyboof.ElementType.FLOAT32;
import static pyboof.ElementType.FLOAT64;
import static pyboof.ElementType.INT16;
import static pyboof.ElementType.INT32;
import static pyboof.Samples.assertRefused;
import static pyboof.Samples.counting;

import deepboof.Tensor;
import deepboof.tensors.Tensor_F64;
import java.util.List;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The values of casts are compared with NumPy's in tests/test_java_pins.py. */
class CopiesTest {
    private static final List<UnaryOperator<ArrowTensor>> SQUARE_VIEWS = List.of(
            whole -> whole.reshape(-1).slice(0, 0, 16).reshape(4, 4),
            whole -> whole.reshape(-1).slice(0, 3, 19).reshape(4, 4),
            whole -> whole.slice(0, 0, 4).slice(1, 1, 5),
            whole -> whole.slice(0, 0, 8, 2).slice(1, 0, 8, 2),
            whole -> whole.slice(0, 1, 5).slice(1, 0, 4).permute(1, 0));

    @ParameterizedTest
    @EnumSource(names = {"INT32", "FLOAT16", "UINT64"})
    void betweenAnyStridesAndTypes(ElementType type) {
        for (UnaryOperator<ArrowTensor> from : SQUARE_VIEWS) {
            for (UnaryOperator<ArrowTensor> to : SQUARE_VIEWS) {
                ArrowTensor target = to.apply(ArrowTensor.allocate(type, 8, 8));
                from.apply(counting(INT32, 8, 8)).copyTo(target);
                assertEquals(from.apply(counting(type, 8, 8)), target);
            }
        }
    }

    @Test
    void overlappingViewsAreReadBeforeTheyAreWritten() {
        for (UnaryOperator<ArrowTensor> from : SQUARE_VIEWS) {
            for (UnaryOperator<ArrowTensor> to : SQUARE_VIEWS) {
                ArrowTensor expected = from.apply(counting(INT32, 8, 8));
                ArrowTensor whole = counting(INT32, 8, 8);
                to.apply(whole).copyFrom(from.apply(whole));
                assertEquals(expected, to.apply(whole));

                whole = counting(INT32, 8, 8);
                to.apply(ArrowTensor.wrap(whole.byteBuffer(), INT32, 8, 8)).copyFrom(from.apply(whole));
                assertEquals(expected, to.apply(whole));
            }
        }
    }

    @Test
    void aCastCanWidenInPlace() {
        ArrowTensor narrow = counting(INT16, 16);
        ArrowTensor wide = ArrowTensor.wrap(narrow.byteBuffer(), INT32, 8);
        wide.copyFrom(narrow.slice(0, 0, 8));
        assertEquals(counting(INT32, 8), wide);
    }

    @Test
    void castsToAndFromStockTensorsSpanSeveralBlocks() {
        Tensor_F64 whole = new Tensor_F64(10_002);
        Tensor<?> part = whole.subtensor(1, new int[] {100, 100});
        ArrowTensor source = counting(INT16, 100, 100).permute(1, 0);
        source.copyTo(part);
        assertEquals(source.getDouble(98, 99), part.getDouble(98, 99));
        assertEquals(0, whole.d[0] + whole.d[10_001]);
        ArrowTensor back = ArrowTensor.allocate(FLOAT32, 100, 100);
        back.permute(1, 0).copyFrom(part);
        assertEquals(counting(FLOAT32, 100, 100), back);
    }

    @Test
    void emptyAndRankZeroTensors() {
        ArrowTensor.allocate(INT32, 0, 3).copyFrom(ArrowTensor.allocate(FLOAT64, 0, 3));
        ArrowTensor.allocate(INT32, 3, 0).copyTo(new Tensor_F64(3, 0));
        ArrowTensor scalar = ArrowTensor.allocate(FLOAT64);
        scalar.copyFrom(counting(INT32, 5).select(0, 4));
        assertEquals(4, scalar.getDouble());
    }

    @Test
    void refusals() {
        ArrowTensor tensor = counting(FLOAT32, 2, 3);
        assertRefused(IllegalArgumentException.class, "[3, 2]", () -> tensor.copyFrom(counting(FLOAT32, 3, 2)));
        assertRefused(UnsupportedOperationException.class, "read-only", () -> tensor.copyTo(tensor.asReadOnly()));
    }
}
