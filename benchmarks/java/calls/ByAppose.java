package calls;

import java.io.File;
import java.io.IOException;
import java.util.Map;
import org.apposed.appose.NDArray;
import org.apposed.appose.Service;

/** Prints Appose's times for a call with no argument, and for one with 64 MiB of its shared memory. */
public final class ByAppose {
    private ByAppose() {
    }

    public static void main(String[] unused) throws IOException {
        String[] command = {System.getenv("PYBOOF_PYTHON"), "-c", "import numpy, appose.python_worker as w; w.main()"};
        NDArray.Shape shape = new NDArray.Shape(NDArray.Shape.Order.C_ORDER, 16 << 20);
        try (Service python = new Service(new File("."), command);
                NDArray array = new NDArray(NDArray.DType.FLOAT32, shape)) {
            System.out.println(Timer.inTurns(() -> run(python, "pass", Map.of()),
                    () -> run(python, "array.ndarray()[0] = 1", Map.of("array", array))));
            if (array.buffer().getInt(0) == 0) {
                throw new IllegalStateException("Python's write did not reach Java.");
            }
        }
    }

    private static void run(Service python, String script, Map<String, Object> inputs) {
        try {
            python.task(script, inputs).waitFor();
        } catch (IOException | InterruptedException error) {
            throw new IllegalStateException(error);
        }
    }
}
