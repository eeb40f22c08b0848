import java.time.Duration;
import pyboof.Python;
import pyboof.PythonException;
import pyboof.PythonWorkers;

/**
 * The first limit of a process passes while the heap is full. This uses no executor, since one would have linked the
 * JDK's code for tasks. The argument is "worker" or "process".
 */
public final class FirstTimeout {
    private static Object[] hog;

    private FirstTimeout() {
    }

    public static void main(String[] args) throws InterruptedException {
        Python exec = args[0].equals("worker") ? PythonWorkers.start(1).function("builtins:exec")
                : Python.function("builtins:exec");
        Object scope = exec.attribute("__self__").attribute("dict").callAs(Python.class);
        exec.timeout(Duration.ofMinutes(1)).call("import time", scope);
        Thread caller = new Thread(() -> {
            try {
                exec.timeout(Duration.ofSeconds(2)).call("while True: time.sleep(0.01)", scope);
            } catch (PythonException | OutOfMemoryError expected) {
                return;
            }
        });
        caller.setDaemon(true);
        caller.start();
        Thread.sleep(300);
        int bytes = 1 << 16;
        for (long end = System.nanoTime() + 3_500_000_000L; System.nanoTime() < end;) {
            try {
                hog = new Object[] {hog, new byte[bytes]};
            } catch (OutOfMemoryError full) {
                Thread.sleep(bytes == 0 ? 100 : 0);
                bytes /= 16;
            }
        }
        hog = null;
        System.gc();
        caller.join(20_000);
        System.out.println(caller.isAlive() ? "still running" : "ended");
        Runtime.getRuntime().halt(0);
    }
}
