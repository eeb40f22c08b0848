package calls;

import deepboof.tensors.Tensor_F32;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import pyboof.ArrowTensor;
import pyboof.ElementType;
import pyboof.Python;
import pyboof.PythonWorkers;

/** Prints three lines of times: small calls beside a bare pipe, a copied tensor, and work on one and two workers. */
public final class ByWorkers {
    private static final int FLOATS = 16 << 20;
    private static final String ECHO = "import os\nwhile byte := os.read(0, 1): os.write(1, byte)";

    private ByWorkers() {
    }

    public static void main(String[] unused) throws IOException {
        Process echo = new ProcessBuilder(System.getenv("PYBOOF_PYTHON"), "-c", ECHO).start();
        ExecutorService threads = Executors.newFixedThreadPool(2);
        try (PythonWorkers one = PythonWorkers.start(1); PythonWorkers two = PythonWorkers.start(2)) {
            Python nothing = one.function("benchmarks.callees:nothing");
            Python write = one.function("benchmarks.callees:write");
            ArrowTensor shared = one.allocate(ElementType.FLOAT32, FLOATS);
            System.out.println(Timer.inTurns(() -> echo(echo), nothing::call, () -> write.call(shared)));

            Tensor_F32 stock = new Tensor_F32(FLOATS);
            float[] other = new float[FLOATS];
            System.out.println(Timer.inTurns(() -> System.arraycopy(stock.d, 0, other, 0, FLOATS), () -> {
                stock.d[0] = 0;
                write.call(stock);
            }));
            if (stock.d[0] != 1 || shared.getDouble(0) != 1) {
                throw new IllegalStateException("Python's write did not reach Java.");
            }
            System.out.println(Timer.inTurns(fromTwoThreads(one, threads), fromTwoThreads(two, threads)));
        } finally {
            threads.shutdown();
            echo.destroy();
        }
    }

    private static void echo(Process process) {
        try {
            process.getOutputStream().write(1);
            process.getOutputStream().flush();
            process.getInputStream().read();
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private static Runnable fromTwoThreads(PythonWorkers workers, ExecutorService threads) {
        Python count = workers.function("benchmarks.callees:count");
        Runnable calls = () -> {
            for (int i = 0; i < 10; i++) {
                count.call();
            }
        };
        return () -> List.of(CompletableFuture.runAsync(calls, threads), CompletableFuture.runAsync(calls, threads))
                .forEach(CompletableFuture::join);
    }
}
