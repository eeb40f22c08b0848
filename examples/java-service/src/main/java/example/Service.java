package example;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import deepboof.tensors.Tensor_F32;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import pyboof.Python;
import pyboof.PythonWorkers;

/**
 * Answers POST /classify, whose body is the four measurements of an iris, with scikit-learn. On SIGTERM it finishes the
 * requests that it has. With -Dworkers=2, Python runs in two processes of its own and not in the JVM's.
 */
public final class Service {
    private static final int MOST_BYTES = 1 << 20;
    private static final int DRAIN_SECONDS = 30;
    private static final int WORKERS = Integer.getInteger("workers", 0);
    private static final Python MODULE =
            WORKERS == 0 ? Python.module("flowers") : PythonWorkers.start(WORKERS).module("flowers");
    private static final Flowers FLOWERS = MODULE.timeout(Duration.ofSeconds(DRAIN_SECONDS)).as(Flowers.class);

    private Service() {
    }

    public static void main(String[] args) throws IOException {
        int port = args.length == 0 ? 0 : Integer.parseInt(args[0]);
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 0);
        ExecutorService threads = Executors.newFixedThreadPool(4);
        server.setExecutor(threads);
        server.createContext("/classify", Service::handle);
        server.start();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> drain(server, threads)));
        System.out.println("listening on port " + server.getAddress().getPort());
    }

    private static void drain(HttpServer server, ExecutorService threads) {
        System.out.println("draining");
        threads.shutdown();
        try {
            threads.awaitTermination(DRAIN_SECONDS, TimeUnit.SECONDS);
        } catch (InterruptedException error) {
            Thread.currentThread().interrupt();
        }
        server.stop(0);
    }

    private static void handle(HttpExchange exchange) throws IOException {
        try (exchange) {
            byte[] body = exchange.getRequestBody().readNBytes(MOST_BYTES + 1);
            if (body.length > MOST_BYTES) {
                reply(exchange, 413, "send at most " + MOST_BYTES + " bytes.");
                return;
            }
            try {
                reply(exchange, 200, classify(new String(body, StandardCharsets.UTF_8)).species());
            } catch (IllegalArgumentException error) {
                reply(exchange, 400, error.getMessage() + ". Send four numbers with spaces between them.");
            }
        }
    }

    static Flowers.Verdict classify(String numbers) {
        String[] words = numbers.strip().split("\\s+");
        Tensor_F32 measurements = new Tensor_F32(1, 4);
        if (words.length != measurements.length()) {
            throw new IllegalArgumentException("there are " + words.length + " words");
        }
        for (int i = 0; i < words.length; i++) {
            measurements.d[i] = Float.parseFloat(words[i]);
            if (!Float.isFinite(measurements.d[i])) {
                throw new IllegalArgumentException(words[i] + " is not finite");
            }
        }
        return FLOWERS.classify(measurements).get(0);
    }

    private static void reply(HttpExchange exchange, int status, String text) throws IOException {
        byte[] bytes = (text + "\n").getBytes(StandardCharsets.UTF_8);
        exchange.sendResponseHeaders(status, bytes.length);
        exchange.getResponseBody().write(bytes);
    }
}
