package calls;

import deepboof.tensors.Tensor_F32;
import java.util.List;
import pyboof.Python;

/** Prints the seconds for a call with 4 KiB, with 64 MiB, with half of that written, and for an arraycopy of it. */
public final class Copying {
    private Copying() {
    }

    public static void main(String[] unused) {
        Python write = Python.function("benchmarks.callees:write");
        Python writeHalf = Python.function("benchmarks.callees:write_every_second");
        Tensor_F32 small = new Tensor_F32(1 << 10);
        Tensor_F32 large = new Tensor_F32(1 << 24);
        float[] other = new float[large.d.length];
        System.out.println(List.of(
                Timer.seconds(() -> callAndUndo(write, small)),
                Timer.seconds(() -> callAndUndo(write, large)),
                Timer.seconds(() -> callAndUndo(writeHalf, large)),
                Timer.seconds(() -> System.arraycopy(large.d, 0, other, 0, other.length))));
    }

    /** Without the undoing, only the first call would have a change to bring back. */
    private static void callAndUndo(Python function, Tensor_F32 tensor) {
        function.call(tensor);
        if (tensor.d[0] != 1) {
            throw new IllegalStateException("Python's write did not reach Java's array.");
        }
        tensor.d[0] = 0;
    }
}
