import deepboof.Function;
import deepboof.graph.FunctionSequence;
import deepboof.graph.InputAddress;
import deepboof.graph.Node;
import deepboof.impl.forward.standard.ActivationReLU_F32;
import deepboof.tensors.Tensor_F32;
import java.io.IOException;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import pyboof.onnx.OnnxFunction;

/** Takes a model that negates rows of any length, and whether the JVM is expected to pin. */
public final class OnnxChecks {
    private static final int THREADS = 6;

    private OnnxChecks() {
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        Checks.failOnAnyThread();
        Path negate = Path.of(args[0]);
        misuseIsRefused(negate);
        itFitsInASequence(negate);
        buffersAreReusedOrNotNeeded(negate, Boolean.parseBoolean(args[1]));
        for (int round = 0; round < 5; round++) {
            threadsRaceWithClose(negate);
        }
        assert Checks.regionsHeld() == 0 : "a pin outlived its call";
        Runtime.getRuntime().addShutdownHook(new Thread(() -> itWorksWhileTheJvmExits(negate)));
    }

    private static void itWorksWhileTheJvmExits(Path negate) {
        LockSupport.parkNanos(300_000_000); // onnxruntime's own hook has begun, and this lets it finish.
        try (OnnxFunction function = OnnxFunction.load(negate)) {
            function.initialize(3);
            Tensor_F32 values = Checks.on(new float[] {1, 2, 3}, 0, 1, 3);
            function.forward(values, values);
            assert values.d[2] == -3;
        } catch (IOException error) {
            throw new AssertionError(error);
        }
    }

    private static void misuseIsRefused(Path negate) throws IOException {
        OnnxFunction function = OnnxFunction.load(negate);
        Tensor_F32 fine = new Tensor_F32(2, 3);
        Checks.refused(IllegalStateException.class, "initialize", () -> function.forward(fine, fine));
        Checks.refused(IllegalArgumentException.class, "[-1]", () -> function.initialize(-1));
        Checks.refused(IllegalArgumentException.class, "2 GiB", () -> function.initialize(1 << 30));
        function.initialize(3);
        Checks.refused(IllegalArgumentException.class, "[2, 4]", () -> function.forward(new Tensor_F32(2, 4), fine));
        Checks.refused(IllegalArgumentException.class, "[1, 3]", () -> function.forward(fine, new Tensor_F32(1, 3)));
        Tensor_F32 tooShort = Checks.on(new float[6], 1, 2, 3);
        Checks.refused(IllegalArgumentException.class, "startIndex", () -> function.forward(fine, tooShort));
        Checks.refused(IllegalArgumentException.class, "own weights", () -> function.setParameters(List.of(fine)));
        function.close();
        function.close();
        Checks.refused(IllegalStateException.class, "closed", () -> function.forward(fine, fine));
        Checks.refused(IllegalStateException.class, "closed", () -> function.initialize(4));
    }

    private static void itFitsInASequence(Path negate) throws IOException {
        try (OnnxFunction first = OnnxFunction.load(negate); OnnxFunction last = OnnxFunction.load(negate)) {
            List<Node<Tensor_F32, Function<Tensor_F32>>> nodes = new ArrayList<>();
            for (Function<Tensor_F32> function : List.of(first, new ActivationReLU_F32(), last)) {
                Node<Tensor_F32, Function<Tensor_F32>> node = new Node<>();
                node.name = "layer" + nodes.size();
                node.function = function;
                if (!nodes.isEmpty()) {
                    node.sources.add(new InputAddress(nodes.get(nodes.size() - 1).name));
                }
                nodes.add(node);
            }
            FunctionSequence<Tensor_F32, Function<Tensor_F32>> sequence =
                    new FunctionSequence<>(nodes, Tensor_F32.class);
            sequence.initialize(new int[] {2});
            Tensor_F32 output = new Tensor_F32(2, 2);
            sequence.process(Checks.on(new float[] {1, -2, -3, 4}, 0, 2, 2), output);
            assert output.d[0] == 0 && output.d[1] == -2 && output.d[2] == -3 : Arrays.toString(output.d);
        }
    }

    private static void buffersAreReusedOrNotNeeded(Path negate, boolean pins) throws IOException {
        BufferPoolMXBean direct = ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
                .filter(pool -> pool.getName().equals("direct")).findFirst().orElseThrow();
        try (OnnxFunction function = OnnxFunction.load(negate)) {
            function.initialize(256);
            Tensor_F32 input = new Tensor_F32(1024, 256);
            Tensor_F32 output = new Tensor_F32(1024, 256);
            long before = direct.getTotalCapacity();
            for (int call = 0; call < 5; call++) {
                function.forward(input, output);
            }
            long mebibytes = Math.round((direct.getTotalCapacity() - before) / 0x1p20);
            assert mebibytes == (pins ? 0 : 1) : mebibytes;
        }
    }

    private static void threadsRaceWithClose(Path negate) throws IOException, InterruptedException {
        OnnxFunction function = OnnxFunction.load(negate);
        function.initialize(5000);
        CountDownLatch busy = new CountDownLatch(THREADS);
        List<Thread> threads = new ArrayList<>();
        for (int i = 1; i <= THREADS; i++) {
            int rows = i;
            threads.add(new Thread(() -> Checks.refused(
                    IllegalStateException.class, "closed", () -> callUntilClosed(function, rows, busy))));
        }
        threads.forEach(Thread::start);
        busy.await();
        function.close();
        for (Thread thread : threads) {
            thread.join();
        }
    }

    private static void callUntilClosed(OnnxFunction function, int rows, CountDownLatch busy) {
        Tensor_F32 input = new Tensor_F32(rows, 5000);
        Tensor_F32 output = new Tensor_F32(rows, 5000);
        for (int call = 1; ; call++) {
            Arrays.fill(input.d, call % 1000 * THREADS + rows);
            function.forward(input, output);
            assert output.d[0] == -input.d[0] && output.d[output.d.length - 1] == -input.d[0];
            if (call == 20) {
                busy.countDown();
            }
        }
    }
}
