package pyboof;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static pyboof.ElementType.FLOAT32;
import static pyboof.ElementType.UINT8;
import static pyboof.Samples.assertRefused;

import deepboof.tensors.Tensor_F32;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.junit.jupiter.api.Test;

/** Pins need JVMs with options of their own, which tests/test_java_pins.py starts. */
class WrapTest {
    private static ByteBuffer direct(int length) {
        return ByteBuffer.allocateDirect(length).order(ByteOrder.nativeOrder());
    }

    @Test
    void aBufferIsSharedFromItsPositionAndLeftAsItWas() {
        ByteBuffer buffer = direct(40).position(8);
        ArrowTensor tensor = ArrowTensor.wrap(buffer, FLOAT32, 2, 3);
        tensor.setDouble(1.5, 1, 0);
        buffer.putFloat(12, 7);
        assertEquals(8, buffer.position());
        buffer.limit(8);
        Samples.collect();
        assertEquals(1.5, buffer.clear().getFloat(20));
        assertEquals(7, tensor.getDouble(0, 1));
        assertEquals(6, tensor.floatBuffer().remaining());
    }

    @Test
    void theTensorKeepsTheBufferAlive() {
        ArrowTensor tensor = ArrowTensor.wrap(direct(1 << 22).putFloat(0, 3), FLOAT32, 1 << 20);
        Samples.collect();
        direct(1 << 22);
        assertEquals(3, tensor.getDouble(0));
    }

    @Test
    void aReadOnlyBufferGivesAReadOnlyTensor() {
        ArrowTensor tensor = ArrowTensor.wrap(direct(2).put(1, (byte) 200).asReadOnlyBuffer(), UINT8, 2);
        assertTrue(tensor.isReadOnly());
        assertEquals(200, tensor.getLong(1));
    }

    @Test
    void buffersThatWouldBeMisreadAreRefused() {
        ByteOrder foreign = ByteOrder.nativeOrder() == ByteOrder.BIG_ENDIAN
                ? ByteOrder.LITTLE_ENDIAN : ByteOrder.BIG_ENDIAN;
        assertBufferRefused("allocateDirect", ByteBuffer.allocate(8).order(ByteOrder.nativeOrder()));
        assertBufferRefused("has 4 remaining", direct(8).position(4));
        assertBufferRefused("nativeOrder", direct(8).order(foreign));
        assertBufferRefused("position 1", direct(9).position(1));
    }

    private static void assertBufferRefused(String naming, ByteBuffer buffer) {
        assertRefused(IllegalArgumentException.class, naming, () -> ArrowTensor.wrap(buffer, FLOAT32, 2));
    }

    @Test
    void aStockTensorIsCheckedAndWithoutJnaIsRefused() {
        Tensor_F32 stock = new Tensor_F32(2);
        assertRefused(IllegalStateException.class, "copyFrom", () -> ArrowTensor.wrap(stock));
        stock.startIndex = 1;
        assertRefused(IllegalArgumentException.class, "startIndex 1", () -> ArrowTensor.wrap(stock));
    }
}
