package pyboof;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import deepboof.ITensor;
import deepboof.tensors.Tensor_F32;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** ITensor's contract, held against DeepBoof's own tensor too. */
class ContractTest {
    static List<ITensor> tensors() {
        return List.of(new Tensor_F32(2, 3, 5), ArrowTensor.allocate(ElementType.FLOAT32, 2, 3, 5),
                ArrowTensor.allocate(ElementType.FLOAT32, 5, 2, 6).permute(1, 2, 0).slice(1, 0, 6, 2));
    }

    @ParameterizedTest
    @MethodSource("tensors")
    void describesItself(ITensor tensor) {
        assertArrayEquals(new int[] {2, 3, 5}, tensor.getShape());
        assertTrue(tensor.isShape(2, 3, 5));
        assertFalse(tensor.isShape(2, 3));
        assertEquals(List.of(3, 2, 5, 2), List.of(tensor.getDimension(), tensor.length(0), tensor.length(-1),
                tensor.length(-3)));
        assertThrows(IndexOutOfBoundsException.class, () -> tensor.length(3));
        assertThrows(IndexOutOfBoundsException.class, () -> tensor.length(-4));
        tensor.createCoor()[0] = 1;
        assertArrayEquals(new int[3], tensor.createCoor());
        assertEquals(float.class, tensor.getDataType());
    }
}
