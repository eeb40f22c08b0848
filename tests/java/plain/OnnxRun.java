import deepboof.tensors.Tensor_F32;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.IntStream;
import pyboof.onnx.OnnxFunction;

/**
 * Runs the cases of a file, each a line of a model's path, an input's shape and perhaps an output's name, between tabs.
 * For each it prints the output row's shape and the values, or else the exception. Element i of the input is i % 7 - 3.
 */
public final class OnnxRun {
    private static final float UNTOUCHED = -99;
    private static final int MARGIN = 3;

    private OnnxRun() {
    }

    public static void main(String[] args) throws IOException {
        for (String line : Files.readAllLines(Path.of(args[0]))) {
            String[] fields = line.split("\t");
            int[] shape = Arrays.stream(fields[1].split(",")).mapToInt(Integer::parseInt).toArray();
            try (OnnxFunction function = OnnxFunction.load(Path.of(fields[0]), fields.length > 2 ? fields[2] : null)) {
                function.initialize(Arrays.copyOfRange(shape, 1, shape.length));
                float[] values = run(function, shape);
                System.out.println("[" + Arrays.toString(function.getOutputShape()) + ", " + Arrays.toString(values)
                        + "]");
            } catch (IOException | RuntimeException error) {
                System.out.println(error.toString().replace('\n', ' '));
            }
        }
        assert Checks.regionsHeld() == 0 : "a pin outlived its call";
    }

    /** Runs with the output apart from the input, and then at each of several places in the input's array. */
    private static float[] run(OnnxFunction function, int[] shape) {
        int[] outputShape = IntStream.concat(IntStream.of(shape[0]), IntStream.of(function.getOutputShape())).toArray();
        int length = MARGIN + size(shape) + size(outputShape) + 2 * MARGIN;
        float[] apart = new float[length];
        Arrays.fill(apart, UNTOUCHED);
        function.forward(input(length, shape), Checks.on(apart, 1, outputShape));
        assert apart[0] == UNTOUCHED && apart[1 + size(outputShape)] == UNTOUCHED;
        float[] values = Arrays.copyOfRange(apart, 1, 1 + size(outputShape));
        for (int start : new int[] {0, MARGIN, 2 * MARGIN, MARGIN + size(shape)}) {
            Tensor_F32 input = input(length, shape);
            function.forward(input, Checks.on(input.d, start, outputShape));
            assert Arrays.equals(values, Arrays.copyOfRange(input.d, start, start + values.length)) : start;
        }
        return values;
    }

    private static Tensor_F32 input(int length, int[] shape) {
        float[] array = new float[length];
        for (int i = 0; i < size(shape); i++) {
            array[MARGIN + i] = i % 7 - 3;
        }
        return Checks.on(array, MARGIN, shape);
    }

    private static int size(int[] shape) {
        return Arrays.stream(shape).reduce(1, (a, b) -> a * b);
    }
}
