import deepboof.tensors.Tensor_F32;
import java.io.IOException;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Path;
import java.util.Arrays;
import pyboof.ArrowTensor;
import pyboof.Python;
import pyboof.arrow.TensorFiles;

/** A user's program, which the tests launch with java and with pyboof run. */
public final class Program {
    private Program() {
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        switch (args[0]) {
            case "echo" -> System.out.println(Arrays.toString(args));
            case "exit" -> {
                Python.function("builtins:print").call("from Python");
                System.exit(Integer.parseInt(args[1]));
            }
            case "throw" -> throw new IllegalStateException("thrown by main");
            case "late" -> new Thread(Program::callLate).start();
            case "sleep" -> {
                System.out.println("asleep");
                Thread.sleep(Long.MAX_VALUE);
            }
            case "call" -> {
                Tensor_F32 tensor = new Tensor_F32(2);
                Python.function(args[1]).call(tensor);
                System.out.println(Arrays.toString(tensor.d));
            }
            case "settings" -> System.out.println(String.join(" ", System.getProperty("greeting"),
                    String.valueOf(Runtime.getRuntime().maxMemory() >> 20),
                    String.valueOf(Object.class.getModule().isOpen("java.util", Program.class.getModule())), args[1],
                    Python.function("math:sqrt").call(16).toString()));
            case "pass" -> Python.function(args[1]).call(args[2], args[3]);
            case "map" -> answerThroughFile(Path.of(args[1]));
            default -> throw new IllegalArgumentException(args[0]);
        }
    }

    private static void callLate() {
        java.util.concurrent.locks.LockSupport.parkNanos(300_000_000);
        System.out.println(Python.function("math:sqrt").call(16));
    }

    /** Writes, waits for the other process to write, and then writes what it saw. */
    private static void answerThroughFile(Path path) throws IOException {
        ArrowTensor shared = TensorFiles.map(path, null, MapMode.READ_WRITE);
        shared.setDouble(7, 0, 1);
        System.out.println("written");
        if (System.in.read() >= 0) {
            System.gc();
            shared.setDouble(shared.getDouble(1, 0) * 2, 1, 1);
        }
    }
}
