import deepboof.tensors.Tensor_F32;
import deepboof.tensors.Tensor_F64;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReferenceArray;
import pyboof.ArrowTensor;
import pyboof.Python;

/**
 * The service that tests/service_soak.py watches. Its arguments are the most seconds and the live MiB. It prints "up".
 * A byte on its input has it rest, and print the MiB of heap that it retains, the most heap it used, and the most
 * native garbage it had. The next has it go on, or, if that is a full stop, print a summary and end.
 */
public final class ServiceSoak {
    private static final int REQUESTS_IN_A_POOL = 60;
    private static final int FRAME = 1_500_000;

    private final Python model = (Python) work("train").call();
    private final Python solve = work("solve");
    private final Python brighten = work("brighten");
    private final Python crop = work("crop");
    private final Python report = work("Report");
    private final Python allocatedMib = work("allocated_mib");
    /** A cache, whose entries are replaced slowly. */
    private final AtomicReferenceArray<byte[]> live;
    /** Results that outlast some collections before they are dropped. */
    private final AtomicReferenceArray<Object> recent = new AtomicReferenceArray<>(40);
    private long mostHeapMib;
    private long mostAllocatedMib;

    private ServiceSoak(int liveMib) {
        live = new AtomicReferenceArray<>(liveMib << 10);
        for (int i = 0; i < live.length(); i++) {
            live.set(i, new byte[1000]);
        }
    }

    public static void main(String[] args) throws Exception {
        ServiceSoak service = new ServiceSoak(Integer.parseInt(args[1]));
        System.out.println("up");
        long end = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
        int requests = 0;
        long asked = 0;
        for (int round = 0; System.nanoTime() < end; round++) {
            List<Callable<Object>> tasks = new ArrayList<>();
            for (int i = 0; i < REQUESTS_IN_A_POOL; i++) {
                Random random = new Random(requests++);
                tasks.add(Executors.callable(() -> service.answer(random)));
            }
            ExecutorService pool = round % 2 == 1 && Runtime.version().feature() >= 21
                    ? (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null)
                    : Executors.newFixedThreadPool(2 + round % 7);
            try {
                for (Future<Object> answer : pool.invokeAll(tasks)) {
                    answer.get();
                }
            } finally {
                pool.shutdown();
            }
            service.mostHeapMib = Math.max(service.mostHeapMib, heapMib());
            service.mostAllocatedMib = Math.max(service.mostAllocatedMib, (Long) service.allocatedMib.call());
            if (System.in.available() > 0) {
                System.in.read();
                asked += service.rest();
                if (System.in.read() == '.') {
                    break;
                }
            }
        }
        long full = fullCollections() - asked;
        System.out.println(full + " full collections and " + requests + " requests on " + Runtime.version());
    }

    /** Frees all garbage, of which each round can uncover more. Returns the full collections that this took. */
    private long rest() throws InterruptedException {
        long before = fullCollections();
        for (int i = 0; i < recent.length(); i++) {
            recent.set(i, null);
        }
        for (int i = 0; i < 3; i++) {
            System.gc();
            Thread.sleep(300);
        }
        System.out.println(heapMib() + " " + mostHeapMib + " " + (mostAllocatedMib - (Long) allocatedMib.call()));
        return fullCollections() - before;
    }

    private static long heapMib() {
        return (Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory()) >> 20;
    }

    private static long fullCollections() {
        return ManagementFactory.getGarbageCollectorMXBeans().stream()
                .filter(bean -> bean.getName().matches(".*(Old|MarkSweep).*"))
                .mapToLong(bean -> bean.getCollectionCount()).sum();
    }

    private static Python work(String name) {
        return Python.function("service_work:" + name);
    }

    private static void check(boolean isRight, String what) {
        if (!isRight) {
            throw new AssertionError("a wrong value from " + what);
        }
    }

    private void answer(Random random) {
        int value = 1 + random.nextInt(1000);
        for (int i = 0; i < 100; i++) {
            live.set(random.nextInt(live.length()), new byte[1000]);
        }
        Object result = switch (random.nextInt(12)) {
            case 0 -> solve(value);
            case 1, 2, 3 -> frame(value, brighten, value + 1);
            case 4, 5 -> frame(value, crop, value);
            case 6 -> report(value);
            default -> classify(random);
        };
        recent.set(random.nextInt(recent.length()), result);
    }

    private Object solve(int value) {
        Tensor_F64 matrix = new Tensor_F64(600, 600);
        Tensor_F64 vector = new Tensor_F64(600);
        for (int i = 0; i < 600; i++) {
            matrix.d[i * 601] = 2;
            vector.d[i] = value;
        }
        solve.call(matrix, vector);
        check(Arrays.stream(vector.d).allMatch(each -> each == value / 2.0), "SciPy");
        return vector;
    }

    private static Object frame(int value, Python function, int expected) {
        Tensor_F32 frame = new Tensor_F32(FRAME);
        Arrays.fill(frame.d, value);
        ArrowTensor result = function.callAs(ArrowTensor.class, frame);
        check(result.getDouble(0) == expected && result.getDouble(FRAME - 2) == expected, function.toString());
        return result;
    }

    private Object report(int value) {
        Python made = (Python) report.call(value);
        int[] seen = {0};
        made.attribute("tell").call((java.util.function.IntConsumer) told -> seen[0] = told);
        check(seen[0] == value, "a call back");
        return made;
    }

    private Object classify(Random random) {
        Tensor_F32 rows = new Tensor_F32(1 + random.nextInt(64), 4);
        int[] expected = random.ints(rows.length(0), 0, 4).toArray();
        for (int row = 0; row < expected.length; row++) {
            rows.d[row * 4 + expected[row]] = 1;
        }
        check(Arrays.equals(expected, model.attribute("predict").callAs(int[].class, rows)), "scikit-learn");
        return expected;
    }
}
