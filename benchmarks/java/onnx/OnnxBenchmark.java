package onnx;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import deepboof.tensors.Tensor_F32;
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
            float[] theirs = new float[ours.d.length];
            List<Double> ourTimes = new ArrayList<>();
            List<Double> theirTimes = new ArrayList<>();
            for (int round = Integer.parseInt(args[1]); round > 0; round--) {
                time(() -> function.forward(input, ours), ourTimes);
                time(() -> runAlone(session, input, theirs), theirTimes);
            }
            if (!Arrays.equals(ours.d, theirs)) {
                throw new IllegalStateException("the two results differ");
            }
            System.out.println(median(ourTimes) + " " + median(theirTimes));
        }
    }

    private static void runAlone(OrtSession session, Tensor_F32 input, float[] output) throws OrtException {
        long[] shape = Arrays.stream(input.shape).asLongStream().toArray();
        String name = session.getInputNames().iterator().next();
        OrtEnvironment environment = OrtEnvironment.getEnvironment();
        try (OnnxTensor tensor = OnnxTensor.createTensor(environment, FloatBuffer.wrap(input.d), shape);
                OrtSession.Result result = session.run(Map.of(name, tensor))) {
            ((OnnxTensor) result.get(0)).getFloatBuffer().get(output);
        }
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
