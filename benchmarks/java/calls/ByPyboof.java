package calls;

import deepboof.tensors.Tensor_F32;
import pyboof.Python;

/** Prints the time of a bare JProxy call, and then pyboof's times. */
public final class ByPyboof {
    private ByPyboof() {
    }

    public static void main(String[] sizes) {
        Python nothing = Python.function("benchmarks.callees:nothing");
        Python write = Python.function("benchmarks.callees:write");
        System.out.println(Timer.seconds((Runnable) Python.function("benchmarks.callees:bare_proxy").call()));
        Timer.report(sizes, nothing::call, array -> {
            Tensor_F32 tensor = new Tensor_F32(array.length);
            tensor.d = array;
            return () -> {
                array[0] = 0; // So that a copy always has a change to bring back.
                write.call(tensor);
            };
        });
    }
}
