package example;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertSame;

import deepboof.tensors.Tensor_F32;
import org.junit.jupiter.api.Test;
import pyboof.Python;

class ServiceTest {
    @Test
    void numpyWritesIntoTheTensor() {
        assertArrayEquals(new float[] {0.25f, 0.75f}, Service.softmax("0 " + Math.log(3)), 1e-6f);
    }

    @Test
    void pythonSeesTheApplicationsOwnClasses() {
        assertSame(Tensor_F32.class, Python.function("jpype:JClass").call(Tensor_F32.class.getName()));
    }
}
