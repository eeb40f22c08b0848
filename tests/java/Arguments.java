import deepboof.Tensor;
import deepboof.tensors.Tensor_F32;
import deepboof.tensors.Tensor_F64;
import deepboof.tensors.Tensor_S32;
import deepboof.tensors.Tensor_S64;
import deepboof.tensors.Tensor_U8;
import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import pyboof.ArrowTensor;
import pyboof.Python;
import pyboof.PythonException;

/** Passes stock tensors to hosted.py, and prints what must be the same whether they are shared or copied. */
public final class Arguments {
    private Arguments() {
    }

    public static void main(String[] args) {
        Random random = new Random(0);
        for (int round = 0; round < 60; round++) {
            overlap(random, round % 6 == 0 ? 300_001 : 1 + random.nextInt(600));
        }
        for (int length : new int[] {4, 3 << 20}) {
            Tensor_F32 tensor = new Tensor_F32(2, length / 2);
            System.out.println(hosted("pass_back").call(tensor, new Arguments()) + " " + tensor.get(1, 0));
        }
        Tensor_F32 rows = new Tensor_F32(4, 20_000);
        hosted("pass_back_from_threads").call(rows, new Arguments());
        System.out.println(IntStream.range(0, rows.d.length).filter(i -> rows.d[i] != 100).count());
        Consumer<Tensor_F32> generic = given -> given.d[0] *= 2;
        System.out.println(hosted("look_while_java_works").call(new Tensor_F32(1), new Arguments(), generic));
        Tensor_F32 tensor = new Tensor_F32(3);
        tensor.d = new float[] {0f, Float.intBitsToFloat(0x7fc00123), 1f};
        try {
            hosted("negate_and_fail").call(tensor);
        } catch (PythonException expected) {
            System.out.println(Arrays.toString(tensor.d) + Float.floatToRawIntBits(tensor.d[1]));
        }
        // A copy that Python keeps must not become the next call's.
        Python kept = hosted("fill").callAs(Python.class, new Tensor_F32(2), 4);
        ArrowTensor row = (ArrowTensor) hosted("row").call(hosted("fill").call(new Tensor_F32(2, 1), 5));
        hosted("fill").call(new Tensor_F32(2), 6);
        System.gc();
        System.out.println(kept.attribute("tolist").call() + " " + row.getDouble(0));
    }

    private static Python hosted(String name) {
        return Python.function("hosted:" + name);
    }

    private static void overlap(Random random, int length) {
        Tensor<?> whole = List.of(new Tensor_F32(length), new Tensor_F64(length), new Tensor_S32(length),
                new Tensor_S64(length), new Tensor_U8(length)).get(random.nextInt(5));
        Object[] parts = new Object[1 + random.nextInt(5)];
        for (int i = 0; i < parts.length; i++) {
            int start = random.nextInt(length);
            parts[i] = whole.subtensor(start, new int[] {random.nextInt((length - start) / 2 + 1)});
        }
        hosted("add_at_steps").keyword("step", 1 + random.nextInt(2) * random.nextInt(200)).call(parts);
        long hash = 0;
        for (int i = 0; i < length; i++) {
            hash = 31 * hash + (long) Array.getDouble(whole.getData(), i);
        }
        System.out.println(hash);
    }

    public int look(Tensor_F32 tensor) {
        return tensor.length();
    }

    public void addOneAfter(Runnable first, Tensor_F32 tensor) {
        first.run();
        tensor.d[0]++;
    }

    public float doubleFirst(Tensor_F32 tensor) {
        tensor.d[tensor.startIndex] *= 2;
        return tensor.d[tensor.startIndex];
    }

    public float doubleFirst(Tensor_F64 tensor) {
        throw new AssertionError("the wrong overload");
    }
}
