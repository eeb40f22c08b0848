import deepboof.tensors.Tensor_F32;
import java.nio.file.Path;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import pyboof.Python;

/** Starts and ends as a service does, in the way that its first argument names. */
public final class Service {
    private Service() {
    }

    public static void main(String[] args) throws InterruptedException {
        switch (args[0]) {
            case "prefix" -> printPrefixes(args);
            case "first use in a hook" -> onShutdown(() -> System.out.println(Python.function("math:floor").call(2.5)));
            case "gil" -> {
                CountDownLatch started = new CountDownLatch(1);
                inBackground(() -> Python.function("hosted:hold_the_gil").call(started));
                started.await();
                Thread.sleep(100);
                System.exit(3);
            }
            default -> serve(args[0]);
        }
    }

    /** Tries each interpreter in turn, and then the default one. */
    private static void printPrefixes(String[] args) {
        for (int i = 1; i <= args.length; i++) {
            try {
                if (i < args.length) {
                    Python.start(Path.of(args[i]));
                }
                System.out.println(Python.function("hosted:prefix").call());
            } catch (IllegalStateException error) {
                System.out.println(error.getMessage().replace('\n', ' '));
            }
        }
    }

    private static void serve(String ending) throws InterruptedException {
        Python.function("hosted:say_at_exit").call();
        Python.function("hosted:work_on_a_python_thread").call();
        Python work = Python.function("hosted:work");
        inBackground(() -> {
            while (true) {
                work.call(new Tensor_F32(1000));
            }
        });
        CountDownLatch started = new CountDownLatch(1);
        FutureTask<Object> inFlight = new FutureTask<>(() -> Python.function("hosted:slowly").call(started));
        inBackground(inFlight);
        started.await();
        onShutdown(() -> {
            try {
                Python.function("builtins:print").call(inFlight.get());
            } catch (InterruptedException | ExecutionException error) {
                throw new IllegalStateException(error);
            }
        });
        System.out.println("up");
        if ("exit".equals(ending)) {
            System.exit(3);
        } else if ("signal".equals(ending)) {
            Thread.sleep(Long.MAX_VALUE);
        }
    }

    private static void onShutdown(Runnable action) {
        Runtime.getRuntime().addShutdownHook(new Thread(action));
    }

    private static void inBackground(Runnable action) {
        Thread thread = new Thread(action);
        thread.setDaemon(true);
        thread.start();
    }
}
