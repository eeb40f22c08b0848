package onnx;

import ai.onnxruntime.OnnxJavaType;
import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import ai.onnxruntime.TensorInfo;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import pyboof.ArrowTensor;
import pyboof.ElementType;
import pyboof.onnx.OnnxModel;

/**
 * Times a model from direct buffers to readable results, through OnnxModel and through onnxruntime's own API. Takes the
 * model, the two lengths of each input, and the calls in a round. Prints the two medians in seconds.
 */
public final class ModelBenchmark {
    private static final int ROUNDS = 31;
    /** A session's threads spin for a while after a run, and would slow the other session's. */
    private static final int SETTLE_MILLIS = 200;
    private static volatile Object sink;

    private interface Call {
        void run() throws OrtException;
    }

    private ModelBenchmark() {
    }

    public static void main(String[] args) throws Exception {
        long[] shape = {Long.parseLong(args[1]), Long.parseLong(args[2])};
        OrtEnvironment environment = OrtEnvironment.getEnvironment();
        try (OnnxModel model = OnnxModel.load(Path.of(args[0]));
                OrtSession session = environment.createSession(args[0])) {
            OnnxJavaType type = ((TensorInfo) session.getInputInfo().get(model.inputs().get(0)).getInfo()).type;
            ElementType element = type == OnnxJavaType.FLOAT ? ElementType.FLOAT32 : ElementType.INT64;
            Map<String, ArrowTensor> inputs = new HashMap<>();
            model.inputs().forEach(n -> inputs.put(n, ArrowTensor.allocate(element, (int) shape[0], (int) shape[1])));
            Call alone = () -> {
                Map<String, OnnxTensor> feed = new HashMap<>();
                for (String name : inputs.keySet()) {
                    feed.put(name, OnnxTensor.createTensor(environment, inputs.get(name).byteBuffer(), shape, type));
                }
                try (OrtSession.Result results = session.run(feed)) {
                    results.forEach(result -> sink = ((OnnxTensor) result.getValue()).getByteBuffer());
                }
                feed.values().forEach(OnnxTensor::close);
            };
            double[] ours = new double[ROUNDS];
            double[] theirs = new double[ROUNDS];
            for (int round = 0; round < ROUNDS; round++) {
                ours[round] = time(() -> sink = model.run(inputs), Integer.parseInt(args[3]));
                theirs[round] = time(alone, Integer.parseInt(args[3]));
            }
            Arrays.sort(ours);
            Arrays.sort(theirs);
            System.out.println(ours[ROUNDS / 2] + " " + theirs[ROUNDS / 2]);
        }
    }

    private static double time(Call call, int calls) throws OrtException, InterruptedException {
        Thread.sleep(SETTLE_MILLIS);
        call.run();
        long start = System.nanoTime();
        for (int i = 0; i < calls; i++) {
            call.run();
        }
        return (System.nanoTime() - start) / 1e9 / calls;
    }
}
