import deepboof.Function;
import deepboof.ITensor;
import deepboof.Tensor;
import deepboof.impl.forward.standard.ActivationReLU_F32;
import deepboof.tensors.Tensor_F32;
import deepboof.tensors.Tensor_F64;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import pyboof.ArrowTensor;
import pyboof.ElementType;
import pyboof.Python;

/** What a user's Java code might do, for the Python tests to call. */
public final class Fixtures {
    private static volatile Object sink;

    private Fixtures() {
    }

    /** Here, since ObjectInputStream looks for classes with the loader of the Java code that calls it. */
    public static Object serializedAndRead(Object value) throws IOException, ClassNotFoundException {
        ByteArrayOutputStream stored = new ByteArrayOutputStream();
        try (ObjectOutputStream output = new ObjectOutputStream(stored)) {
            output.writeObject(value);
        }
        return new ObjectInputStream(new ByteArrayInputStream(stored.toByteArray())).readObject();
    }

    public static String overloaded(Tensor_F32 tensor) {
        return "F32";
    }

    public static String overloaded(Tensor_F64 tensor) {
        return "F64";
    }

    public static String arrayOrTensor(ITensor tensor, ITensor other) {
        return "tensor";
    }

    public static String arrayOrTensor(float[] array, int length) {
        return "array";
    }

    public static Object asInterface(ITensor tensor) {
        return tensor;
    }

    public static Object asStock(Tensor<?> tensor) {
        return tensor;
    }

    public static Object asObject(Object tensor) {
        return tensor;
    }

    public static void garbage(int kibibytes) {
        for (int i = 0; i < kibibytes; i++) {
            sink = new byte[1000];
        }
    }

    /** Replaces live arrays at random amid garbage, which drives mixed collections. */
    public static void churn(float[][] live, int count, Random random) {
        for (int i = 0; i < count; i++) {
            live[random.nextInt(live.length)] = new float[32];
            sink = new byte[256];
        }
    }

    public static <T> List<T> onThreads(int count, Callable<T> task) throws InterruptedException, ExecutionException {
        ExecutorService pool = Executors.newFixedThreadPool(count);
        try {
            List<Future<T>> futures = new ArrayList<>();
            for (int i = 0; i < count; i++) {
                futures.add(pool.submit(task));
            }
            List<T> results = new ArrayList<>();
            for (Future<T> future : futures) {
                results.add(future.get());
            }
            return results;
        } finally {
            pool.shutdown();
        }
    }

    public static List<Tensor_F32> forwardOnThreads(Function<Tensor_F32> function, Tensor_F32 input, int count)
            throws InterruptedException, ExecutionException {
        return onThreads(count, () -> {
            Tensor_F32 output = new Tensor_F32(deepboof.misc.TensorOps.WI(input.length(0), function.getOutputShape()));
            for (int i = 0; i < 20; i++) {
                function.forward(input, output);
            }
            return output;
        });
    }

    /** Has Python add one to fresh tensors of both kinds, and returns how many came out right. */
    public static List<Integer> incrementOnThreads(String function, int threads, int rounds)
            throws InterruptedException, ExecutionException {
        return onThreads(threads, () -> {
            int right = 0;
            for (int i = 0; i < rounds; i++) {
                Tensor_F32 stock = new Tensor_F32(1 + i % 50);
                ArrowTensor arrow = ArrowTensor.allocate(ElementType.INT16, 3);
                Python.function(function).call(stock, arrow);
                garbage(64);
                right += stock.d[0] == 1 && arrow.getLong(2) == 1 ? 1 : 0;
            }
            return right;
        });
    }

    public static void callForEver(String name) {
        Python function = Python.function(name);
        Thread thread = new Thread(() -> {
            while (true) {
                function.call(new Tensor_F32(8));
            }
        });
        thread.setDaemon(true);
        thread.start();
    }

    public static void printAtShutdown(String text) {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> Python.function("builtins:print").call(text)));
    }

    /** A user's own layer. It extends a stock one, but computes something else. */
    public static final class Negate extends ActivationReLU_F32 {
        @Override
        public void _forward(Tensor_F32 input, Tensor_F32 output) {
            for (int i = 0; i < input.length(); i++) {
                output.d[output.startIndex + i] = -input.getAtIndex(i);
            }
        }
    }
}
