package onnx;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import deepboof.tensors.Tensor_F32;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import pyboof.onnx.OnnxFunction;

/**
 * Times a model from a float[] to a float[], through OnnxFunction and through onnxruntime's own API. Takes the
 * model, the number of rounds and the input's shape, and prints the two medians in seconds.
 */
public final class OnnxBenchmark {
    /** A session's threads spin for a while after a run, and would slow the other session's. */
    private static final int SETTLE_MILLIS = 200;
    private static final int CALLS_A_ROUND = 3;

    private interface Call {
        void run() throws OrtException;
    }

    private OnnxBenchmark() {
    }

    public static void main(String[] args) throws Exception {
        int[] shape = Arrays.stream(args).skip(2).mapToInt(Integer::parseInt).toArray();
        Tensor_F32 input = new Tensor_F32(shape);
        Random random = new Random(0);
        for (int i = 0; i < input.d.length; i++) {
            input.d[i] = (float) random.nextGaussian();
        }
        try (OnnxFunction function = OnnxFunction.load(Path.of(args[0]));
                OrtSession session = OrtEnvironment.getEnvironment().createSession(args[0])) {
            Tensor_F32 ours = new Tensor_F32(
                    IntStream.concat(IntStream.of(shape[0]), IntStream.of(function.getOutputShape())).toArray());
            Tensor_F32 theirs = new Tensor_F32(ours.shape);
            Call alone = alone(session, input, theirs);
            List<Double> ourTimes = new ArrayList<>();
            List<Double> theirTimes = new ArrayList<>();
            for (int round = Integer.parseInt(args[1]); round > 0; round--) {
                time(() -> function.forward(input, ours), ourTimes);
                time(alone, theirTimes);
            }
            if (!Arrays.equals(ours.d, theirs.d)) {
                throw new IllegalStateException("the two results differ");
            }
            System.out.println(median(ourTimes) + " " + median(theirTimes));
        }
    }

    /** The quickest that onnxruntime's API allows: its tensors are made once, on buffers that each call copies. */
    private static Call alone(OrtSession session, Tensor_F32 input, Tensor_F32 output) throws OrtException {
        FloatBuffer source = bufferFor(input);
        FloatBuffer target = bufferFor(output);
        Map<String, OnnxTensor> inputs = Map.of(session.getInputNames().iterator().next(), bind(source, input));
        Map<String, OnnxTensor> outputs = Map.of(session.getOutputNames().iterator().next(), bind(target, output));
        return () -> {
            source.put(0, input.d);
            session.run(inputs, outputs).close();
            target.get(0, output.d);
        };
    }

    private static FloatBuffer bufferFor(Tensor_F32 tensor) {
        return ByteBuffer.allocateDirect(tensor.d.length * Float.BYTES).order(ByteOrder.nativeOrder()).asFloatBuffer();
    }

    private static OnnxTensor bind(FloatBuffer buffer, Tensor_F32 like) throws OrtException {
        long[] shape = Arrays.stream(like.shape).asLongStream().toArray();
        return OnnxTensor.createTensor(OrtEnvironment.getEnvironment(), buffer, shape);
    }

    private static void time(Call call, List<Double> seconds) throws OrtException, InterruptedException {
        Thread.sleep(SETTLE_MILLIS);
        call.run();
        for (int i = 0; i < CALLS_A_ROUND; i++) {
            long start = System.nanoTime();
            call.run();
            seconds.add((System.nanoTime() - start) / 1e9);
        }
    }

    private static double median(List<Double> values) {
        Collections.sort(values);
        return values.get(values.size() / 2);
    }
}
