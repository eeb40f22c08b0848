package bench;

import deepboof.Function;
import deepboof.graph.FunctionSequence;
import deepboof.tensors.Tensor_F32;

/** Calls networks as a Java program would, and times them on Java's own clock. */
public final class Caller {
    private Caller() {
    }

    public static double forward(Function<Tensor_F32> network, Tensor_F32 input, Tensor_F32 output) {
        return seconds(() -> network.forward(input, output));
    }

    public static double process(FunctionSequence<Tensor_F32, ?> network, Tensor_F32 input, Tensor_F32 output) {
        return seconds(() -> network.process(input, output));
    }

    private static double seconds(Runnable call) {
        long start = System.nanoTime();
        call.run();
        return (System.nanoTime() - start) / 1e9;
    }
}
