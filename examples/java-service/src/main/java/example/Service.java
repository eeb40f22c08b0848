package example;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import deepboof.tensors.Tensor_F32;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import pyboof.Python;

/** Answers POST /softmax, whose body is numbers, with NumPy. On SIGTERM it finishes the requests that it has. */
public final class Service {
    private static final int MOST_BYTES = 1 << 20;
    private static final int DRAIN_SECONDS = 30;
    private static final Python SOFTMAX = Python.function("activations:softmax").keyword("temperature", 1.0);

    private Service() {
    }

    public static void main(String[] args) throws IOException {
        int port = args.length == 0 ? 0 : Integer.parseInt(args[0]);
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 0);
        ExecutorService workers = Executors.newFixedThreadPool(4);
        server.setExecutor(workers);
        server.createContext("/softmax", Service::handle);
        server.start();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> drain(server, workers)));
        System.out.println("listening on port " + server.getAddress().getPort());
    }

    private static void drain(HttpServer server, ExecutorService workers) {
        System.out.println("draining");
        workers.shutdown();
        try {
            workers.awaitTermination(DRAIN_SECONDS, TimeUnit.SECONDS);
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
                reply(exchange, 200, Arrays.toString(softmax(new String(body, StandardCharsets.UTF_8))));
            } catch (NumberFormatException error) {
                reply(exchange, 400, error.getMessage() + ". Send numbers with spaces between them.");
            }
        }
    }

    static float[] softmax(String numbers) {
        String[] words = numbers.strip().split("\\s+");
        Tensor_F32 tensor = new Tensor_F32(words.length);
        for (int i = 0; i < words.length; i++) {
            tensor.d[i] = Float.parseFloat(words[i]);
        }
        SOFTMAX.call(tensor);
        return tensor.d;
    }

    private static void reply(HttpExchange exchange, int status, String text) throws IOException {
        byte[] bytes = (text + "\n").getBytes(StandardCharsets.UTF_8);
        exchange.sendResponseHeaders(status, bytes.length);
        exchange.getResponseBody().write(bytes);
    }
}
