package example;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;

import deepboof.tensors.Tensor_F32;
import org.junit.jupiter.api.Test;
import pyboof.Python;

class ServiceTest {
    @Test
    void theModelAnswersWithARecord() {
        assertEquals("virginica", Service.classify("7 3 6 2").species());
    }

    @Test
    void pythonSeesTheApplicationsOwnClasses() {
        assertSame(Tensor_F32.class, Python.function("jpype:JClass").call(Tensor_F32.class.getName()));
    }
}
