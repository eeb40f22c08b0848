package pyboof;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static pyboof.ElementType.FLOAT16;
import static pyboof.ElementType.FLOAT32;
import static pyboof.ElementType.FLOAT64;
import static pyboof.ElementType.INT32;
import static pyboof.ElementType.INT64;
import static pyboof.ElementType.UINT64;
import static pyboof.ElementType.UINT8;
import static pyboof.Samples.assertRefused;
import static pyboof.Samples.counting;

import deepboof.Tensor;
import deepboof.tensors.Tensor_F32;
import deepboof.tensors.Tensor_F64;
import deepboof.tensors.Tensor_S32;
import deepboof.tensors.Tensor_S64;
import deepboof.tensors.Tensor_U8;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.ReadOnlyBufferException;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class ArrowTensorTest {
    @ParameterizedTest
    @CsvSource({"INT8,-128,127", "INT16,-32768,32767", "INT32,-2147483648,2147483647", "UINT8,0,255",
        "UINT16,0,65535", "UINT32,0,4294967295", "BOOL,0,1"})
    void integersHoldExactlyTheirRange(ElementType type, long least, long most) {
        ArrowTensor tensor = ArrowTensor.allocate(type, 2);
        tensor.setLong(least, 0);
        tensor.setDouble(most, 1);
        assertRefused(IllegalArgumentException.class, "" + (least - 1), () -> tensor.setLong(least - 1, 0));
        assertRefused(IllegalArgumentException.class, "" + (most + 1), () -> tensor.setLong(most + 1, 1));
        assertRefused(IllegalArgumentException.class, "0.5", () -> tensor.setDouble(0.5, 1));
        assertRefused(IllegalArgumentException.class, "NaN", () -> tensor.setDouble(Double.NaN, 1));
        assertEquals(least, tensor.getDouble(0));
        assertEquals(most, tensor.getLong(1));
    }

    @Test
    void sixtyFourBitIntegers() {
        ArrowTensor unsigned = ArrowTensor.allocate(UINT64);
        unsigned.setLong(-1);
        assertEquals(0x1p64, unsigned.getDouble());
        unsigned.setDouble(0x1.8p63);
        assertEquals("13835058055282163712", Long.toUnsignedString(unsigned.getLong()));
        assertThrows(IllegalArgumentException.class, () -> unsigned.setDouble(-1));
        ArrowTensor signed = ArrowTensor.allocate(INT64);
        signed.setLong(Long.MAX_VALUE - 1);
        assertEquals(Long.MAX_VALUE - 1, signed.getLong());
        assertThrows(IllegalArgumentException.class, () -> signed.setDouble(0x1p63));
    }

    @Test
    void everyHalfPrecisionValueRoundTripsAndTiesGoToEven() {
        ArrowTensor half = ArrowTensor.allocate(FLOAT16, 3);
        for (int bits = 0; bits < 0x7bff; bits++) {
            half.shortBuffer().put((short) bits).put((short) (bits + 1));
            half.setDouble(-half.getDouble(0), 2);
            assertEquals((short) (bits | 0x8000), half.shortBuffer().get(2));
            half.setDouble((half.getDouble(0) + half.getDouble(1)) / 2, 2);
            assertEquals(bits + bits % 2, half.shortBuffer().get(2));
        }
        assertEquals(65504, half.getDouble(1));
        assertRefused(IllegalArgumentException.class, "65520", () -> half.setDouble(65520, 0));
        half.setDouble(Double.NaN, 0);
        assertRefused(ArithmeticException.class, "NaN", () -> half.getLong(0));
    }

    @ParameterizedTest
    @EnumSource(ElementType.class)
    void viewsShareMemory(ElementType type) {
        ArrowTensor tensor = ArrowTensor.allocate(type, 2, 3, 5);
        tensor.permute(2, 0, 1).slice(0, 1, 5, 2).select(-1, 1).setLong(1, 0, 1);
        Samples.collect();
        assertEquals(1, tensor.getLong(1, 1, 1));
        assertEquals(1, tensor.reshape(-1).getDouble(21));
        assertEquals(1, tensor.slice(0, 1, 2).reshape(5, -1).getLong(2, 0));
        ArrowTensor strided = counting(type, 4, 6).slice(1, 1, 6, 2);
        assertFalse(strided.isContiguous());
        assertTrue(strided.copy().isContiguous());
        assertEquals(strided, strided.copy());
        assertEquals(strided.hashCode(), strided.copy().hashCode());
    }

    @Test
    void badArgumentsAreNamed() {
        ArrowTensor tensor = counting(FLOAT32, 2, 3);
        assertRefused(IndexOutOfBoundsException.class, "position 3", () -> tensor.getDouble(0, 3));
        assertRefused(IndexOutOfBoundsException.class, "position -1", () -> tensor.setLong(0, -1, 0));
        assertRefused(IndexOutOfBoundsException.class, "needs 2", () -> tensor.getDouble(1));
        assertRefused(IndexOutOfBoundsException.class, "1 to 4", () -> tensor.slice(1, 1, 4));
        assertRefused(IllegalArgumentException.class, "step is 0", () -> tensor.slice(1, 0, 1, 0));
        assertRefused(IllegalArgumentException.class, "[0, 0]", () -> tensor.permute(0, 0));
        assertRefused(IllegalArgumentException.class, "[4, -1]", () -> tensor.reshape(4, -1));
        assertRefused(IllegalArgumentException.class, "1.0E39", () -> tensor.setDouble(1e39, 0, 0));
        assertRefused(IllegalStateException.class, "copy()", () -> tensor.permute(1, 0).reshape(6));
        assertRefused(IllegalStateException.class, "copy()", () -> tensor.select(1, 0).floatBuffer());
        assertRefused(IllegalStateException.class, "floatBuffer", tensor::intBuffer);
        assertRefused(IllegalArgumentException.class, "-2", () -> ArrowTensor.allocate(UINT8, -2, -3));
        assertRefused(OutOfMemoryError.class, "bytes", () -> ArrowTensor.allocate(UINT8, 1 << 29, 1 << 29));
        tensor.getShape()[0] = 9;
        assertEquals(counting(FLOAT32, 2, 3), tensor);
    }

    @Test
    void buffersAreNativeAndOutliveTheirTensorOnAnyThread() {
        FloatBuffer row = counting(FLOAT32, 100, 100).select(0, 1).floatBuffer().slice(2, 3);
        assertEquals(ByteOrder.nativeOrder(), row.order());
        IntStream.range(0, 8).parallel().forEach(round -> {
            Samples.collect();
            ArrowTensor.allocate(FLOAT32, 100, 100);
            assertEquals(103, row.get(1));
        });
        assertEquals(2, counting(FLOAT64, 3).asReadOnly().doubleBuffer().get(2));
        assertEquals(2, counting(INT64, 3).longBuffer().get(2));
        assertEquals(0, counting(INT32, 3, 2).slice(0, 3, 3).intBuffer().remaining());
    }

    @Test
    void readOnlyHoldsForEveryWayOfWriting() {
        ArrowTensor view = counting(FLOAT32, 2, 3).asReadOnly().select(0, 1).reshape(3, 1);
        assertThrows(UnsupportedOperationException.class, () -> view.setDouble(0, 0, 0));
        assertThrows(UnsupportedOperationException.class, () -> view.setLong(0, 0, 0));
        assertThrows(UnsupportedOperationException.class, () -> view.copyFrom(new Tensor_F32(3, 1)));
        assertThrows(ReadOnlyBufferException.class, () -> view.floatBuffer().put(0));
        assertFalse(view.copy().isReadOnly());
    }

    @Test
    void bulkCopiesWithEveryStockTypeOffsetAndStride() {
        Map<ElementType, Tensor<?>> stock = Map.of(FLOAT32, new Tensor_F32(9), FLOAT64, new Tensor_F64(9),
                INT32, new Tensor_S32(9), INT64, new Tensor_S64(9), UINT8, new Tensor_U8(9));
        stock.forEach((type, whole) -> {
            Tensor<?> part = whole.subtensor(2, new int[] {2, 3});
            ArrowTensor strided = counting(type, 3, 3).permute(1, 0).slice(0, 1, 3);
            for (ArrowTensor source : List.of(counting(type, 2, 3), strided)) {
                source.copyTo(part);
                assertEquals(source.getDouble(1, 2), whole.getDouble(7));
                assertEquals(0, whole.getDouble(1) + whole.getDouble(8));
                ArrowTensor target = ArrowTensor.allocate(type, 2, 6).slice(1, 0, 6, 2);
                target.copyFrom(part);
                assertEquals(source, target);
            }
        });
        ArrowTensor tensor = counting(FLOAT32, 2, 3);
        assertRefused(IllegalArgumentException.class, "[3, 2]", () -> tensor.copyTo(new Tensor_F32(3, 2)));
        assertRefused(IllegalArgumentException.class, "[6]", () -> tensor.copyFrom(new Tensor_F64(6)));
    }

    @Test
    void equalityAndPrinting() {
        assertNotEquals(counting(INT32, 2, 2), counting(INT64, 2, 2));
        assertNotEquals(counting(INT32, 2, 2), counting(INT32, 4));
        assertNotEquals(counting(INT32, 2, 2), counting(INT32, 2, 2).permute(1, 0));
        assertEquals("ArrowTensor([[false, true], [false, false]], shape=[2, 2], type=bool)",
                counting(ElementType.BOOL, 2, 2).toString());
        assertTrue(counting(UINT8, 2000).toString().startsWith("ArrowTensor([0, 1, 2, ..., 92, 93, 94]"));
    }

    @Test
    void pastTwoGibibytesAndTwoToTheThirtyOneElements() {
        int columns = 1_000_003;
        ArrowTensor tensor = ArrowTensor.allocate(UINT8, 2200, columns);
        for (int row = 0; row < 2200; row++) {
            tensor.select(0, row).byteBuffer().put(columns - 1, (byte) row);
        }
        assertEquals(2200L * columns, tensor.size());
        assertEquals(2199 % 256, tensor.getLong(2199, columns - 1));
        Tensor_U8 acrossPieces = new Tensor_U8(4, columns);
        tensor.slice(0, 1071, 1075).copyTo(acrossPieces);
        assertEquals(1074 % 256, acrossPieces.getDouble(3, columns - 1));
        assertRefused(IllegalStateException.class, "select(0, row)", tensor::byteBuffer);
    }
}
