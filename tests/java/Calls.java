import deepboof.tensors.Tensor_F32;
import deepboof.tensors.Tensor_F64;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import pyboof.ArrowTensor;
import pyboof.ElementType;
import pyboof.Python;
import pyboof.PythonException;

/** Calls hosted.py in every way, as an ordinary Java program. Its argument says whether the JVM can pin. */
public final class Calls {
    private static boolean canPin;

    private Calls() {
    }

    public static void main(String[] args) throws Exception {
        canPin = Boolean.parseBoolean(args[0]);
        tensors();
        keywords();
        typedResults();
        objects();
        exceptions();
        recursion();
        threads(Executors.newFixedThreadPool(8));
        if (Runtime.version().feature() >= 21) {
            threads((ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null));
        }
        System.out.println("passed");
    }

    private static Python hosted(String name) {
        return Python.function("hosted:" + name);
    }

    private static void same(Object expected, Object actual) {
        if (!Objects.deepEquals(expected, actual)) {
            throw new AssertionError(Arrays.deepToString(new Object[] {expected, actual}));
        }
    }

    private static <T extends Throwable> T failure(Class<T> type, Runnable action) {
        try {
            action.run();
        } catch (Throwable error) {
            if (!type.isInstance(error)) {
                throw error;
            }
            return type.cast(error);
        }
        throw new AssertionError("no " + type);
    }

    private static Tensor_F32 counting() {
        Tensor_F32 tensor = new Tensor_F32(2, 2);
        tensor.d = new float[] {1, 2, 3, 4};
        return tensor;
    }

    private static void tensors() {
        Tensor_F32 stock = counting();
        same(true, hosted("fill").call(stock.subtensor(2, new int[] {2})) instanceof Tensor_F32);
        System.gc();
        same(new float[] {1, 2, 3, 3}, stock.d);
        same(true, hosted("fill").call(stock, 5) == stock);
        List<?> pair = (List<?>) hosted("pair").call(stock, stock);
        same(true, pair.get(0) == stock && (Boolean) pair.get(1));
        ArrowTensor arrow = ArrowTensor.allocate(ElementType.INT16, 2, 3);
        hosted("fill").call(arrow.select(1, 2), 7);
        same(List.of(0L, 7L), List.of(arrow.getLong(1, 1), arrow.getLong(1, 2)));
        stock.startIndex = 1;
        same("ValueError", failure(PythonException.class, () -> hosted("fill").call(stock)).pythonType());
        String text = "caf\u00e9 \ud83d\ude00 \0 '); import os #";
        same(text + "!", Python.function("operator:add").call(text, '!'));
    }

    private static void keywords() {
        Python total = hosted("total");
        Python scaled = total.keyword("scale", 5).keyword("scale", 2);
        same(List.of(10.0, 20.0), List.of(total.call(counting()), scaled.call(counting())));
        same(new float[] {6, 14}, scaled.keyword("axis", 1).callAs(float[].class, counting()));
        Tensor_F32 bound = counting();
        hosted("fill").keyword("tensor", bound).keyword("value", 9).call();
        same(9f, bound.d[3]);
        same(20.0, Python.function("operator:call").call(scaled, counting()));
    }

    private static void typedResults() {
        Tensor_F32 stock = counting();
        Tensor_F32 row = hosted("row").callAs(Tensor_F32.class, stock);
        same(List.of(canPin, 3f), List.of(row.d == stock.d, row.get(0)));
        same(new double[] {3, 4}, hosted("row").callAs(Tensor_F64.class, stock).d);
        same(new float[] {0, 1}, Python.function("numpy:arange").callAs(Tensor_F32.class, 2).d);
        ArrowTensor seen = hosted("fill").callAs(ArrowTensor.class, stock, 8);
        stock.d[0] = 1;
        same(canPin ? 1.0 : 8.0, seen.getDouble(0, 0));
        Python parse = Python.function("json:loads");
        same(new byte[] {-1, -1}, parse.callAs(byte[].class, "[255, -1]"));
        for (Class<?> narrow : List.of(int[].class, deepboof.tensors.Tensor_S32.class)) {
            same("OverflowError", failure(PythonException.class, () -> parse.callAs(narrow, "[4e9]")).pythonType());
        }
        same(BigInteger.TWO.pow(70).negate(), parse.call("-1180591620717411303424"));
        same(BigInteger.TEN, parse.callAs(BigInteger.class, "10"));
        ArrowTensor turned = (ArrowTensor) Python.function("numpy:transpose").call(stock);
        stock.d[1] = 5;
        same(canPin, turned.getDouble(1, 0) == 5);
        Python abs = Python.function("builtins:abs");
        same(List.of(3, 3f, 3L),
                List.of(abs.callAs(int.class, -3), abs.callAs(Float.class, 3), abs.callAs(long.class, 3.0)));
        for (Object tooMuch : List.of(2.5, 1L << 40)) {
            failure(ClassCastException.class, () -> abs.callAs(Integer.class, tooMuch));
        }
        failure(ClassCastException.class, () -> Python.function("builtins:str").callAs(Tensor_F32.class, "text"));
        failure(ClassCastException.class, () -> Python.function("time:sleep").callAs(double.class, 0));
        same(null, Python.function("time:sleep").callAs(Tensor_F32.class, 0));
    }

    private static void objects() throws InterruptedException {
        same(Calls.class, Python.function("jpype:JClass").call("Calls"));
        Python model = (Python) hosted("Model").call();
        Python.function("builtins:setattr").call(model, "size", 3);
        same(new float[] {3, 6, 9, 12}, model.attribute("predict").callAs(Tensor_F32.class, counting()).d);
        same("AttributeError", failure(PythonException.class, () -> model.attribute("absent")).pythonType());
        Python list = Python.function("builtins:list").callAs(Python.class);
        list.attribute("append").call(new ArrayList<>(List.of(1)));
        same("[[1]]", Python.function("builtins:list").call(list).toString());
        long before = hosted("count_dropped").callAs(long.class);
        hosted("Witness").call();
        awaitDropped(before + 1);
    }

    private static void awaitDropped(long total) throws InterruptedException {
        while (hosted("count_dropped").callAs(long.class) < total) {
            System.gc();
            Thread.sleep(10);
        }
    }

    private static void exceptions() {
        PythonException error = failure(PythonException.class, () -> hosted("parse").call("x"));
        same(List.of("LookupError", NumberFormatException.class),
                List.of(error.pythonType(), error.getCause().getClass()));
        IllegalStateException own = new IllegalStateException();
        Runnable thrower = () -> {
            throw own;
        };
        same(true, failure(PythonException.class, () -> hosted("call_back").call(thrower)).getCause() == own);
        same("SystemExit", failure(PythonException.class, () -> Python.function("sys:exit").call(1)).pythonType());
    }

    private static void recursion() throws Exception {
        boolean hasSecondStack = "Linux".equals(System.getProperty("os.name"));
        for (long stack : hasSecondStack ? new long[] {0, 300 << 10} : new long[] {0}) {
            FutureTask<Object> task = new FutureTask<>(() -> {
                for (String kind : List.of("plain", "map", "sorted", "sorted twice", "regex", "ufunc", "json",
                        "repr")) {
                    same("RecursionError",
                            failure(PythonException.class, () -> hosted("recurse").call(kind)).pythonType());
                }
                failure(PythonException.class, Calls::backAndForth);
                return hosted("depth").call(950);
            });
            new Thread(null, task, "deep", stack).start();
            same(950L, task.get());
        }
    }

    private static void backAndForth() {
        hosted("call_back").call((Runnable) Calls::backAndForth);
    }

    /** Each thread writes its own element of one tensor, and counts its own calls. */
    private static void threads(ExecutorService pool) throws Exception {
        Tensor_F32 shared = new Tensor_F32(8);
        CyclicBarrier barrier = new CyclicBarrier(8);
        AtomicInteger next = new AtomicInteger();
        Callable<Object> task = () -> {
            hosted("count").call();
            hosted("mark").call(shared, next.getAndIncrement(), barrier);
            Thread.yield();
            return hosted("count").call();
        };
        long before = hosted("count_dropped").callAs(long.class);
        for (Future<Object> calls : pool.invokeAll(java.util.Collections.nCopies(8, task))) {
            same(2L, calls.get());
        }
        same(new float[] {1, 2, 3, 4, 5, 6, 7, 8}, shared.d);
        pool.shutdown();
        awaitDropped(before + 8);
    }
}
