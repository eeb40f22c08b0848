package pyboof.internal.workers;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import pyboof.internal.Reports;
import pyboof.internal.Threads;
import pyboof.internal.host.Logs;
import pyboof.internal.values.Decoder;

/**
 * Passes on all that a worker prints, to System.err, and remembers the end of it. Log records come the same way, each
 * as a NUL and a line of Base64.
 */
final class Output {
    private static final int REMEMBERED_BYTES = 16 << 10;
    private static final int LONGEST_RECORD = 1 << 20;
    private static final long CATCH_UP_NANOS = 1_000_000_000;
    private static final long LOOK_NANOS = 50_000;
    private static final long END_MILLIS = 300;

    private final InputStream in;
    private final Thread thread;
    private final byte[] tail = new byte[REMEMBERED_BYTES];
    private volatile long printed;
    private volatile long logged;
    private long awaited;

    Output(Process process, Runnable atEnd) {
        in = process.getErrorStream();
        // If this thread ended, every print in the worker would fail.
        Runnable pumping = Threads.despiteFullHeap(() -> {
            try {
                pump();
            } catch (IOException error) {
                throw new UncheckedIOException(error);
            }
        });
        thread = Threads.daemon("pyboof worker " + process.pid() + " output", () -> {
            try (in) {
                pumping.run();
            } catch (IOException error) {
                throw new UncheckedIOException(error);
            } finally {
                atEnd.run();
            }
        });
        thread.start();
    }

    private void pump() throws IOException {
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        byte[] chunk = new byte[REMEMBERED_BYTES];
        boolean isRecord = false;
        for (int count = in.read(chunk); count >= 0; count = in.read(chunk)) {
            for (int i = 0; i < count; i++) {
                if (chunk[i] == 0) {
                    print(drained(line));
                    isRecord = true;
                }
                line.write(chunk[i]);
                if (isRecord ? chunk[i] == '\n' || line.size() > LONGEST_RECORD : i == count - 1) {
                    byte[] bytes = drained(line);
                    if (!isRecord || !log(bytes)) {
                        print(bytes);
                    }
                    isRecord = false;
                }
            }
        }
        print(drained(line));
    }

    private static byte[] drained(ByteArrayOutputStream line) {
        byte[] bytes = line.toByteArray();
        line.reset();
        return bytes;
    }

    /** False if the line is no record after all. */
    private boolean log(byte[] line) {
        List<?> parts;
        long number;
        try {
            byte[] encoded = Base64.getDecoder().decode(Arrays.copyOfRange(line, 1, line.length - 1));
            parts = (List<?>) Decoder.decode(encoded, null);
            number = (Long) parts.get(0);
        } catch (RuntimeException printedByPython) {
            return false;
        }
        Reports.send(() -> Logs.log((String) parts.get(1), (String) parts.get(2), (String) parts.get(3)));
        logged = Math.max(logged, number);
        return true;
    }

    private void print(byte[] bytes) {
        for (int i = 0; i < bytes.length; i++) {
            tail[(int) ((printed + i) % tail.length)] = bytes[i];
        }
        printed += bytes.length;
        Reports.send(() -> {
            System.err.write(bytes, 0, bytes.length);
            System.err.flush();
        });
    }

    /** Waits a while for this many records, so that a call's come before whatever its caller logs next. */
    void awaitLogs(long count, long nanosLeft) {
        if (count > awaited) {
            awaited = count;
            long most = Math.min(CATCH_UP_NANOS, nanosLeft);
            for (long start = System.nanoTime(); logged < count && System.nanoTime() - start < most;) {
                LockSupport.parkNanos(LOOK_NANOS);
            }
        }
    }

    long printed() {
        return printed;
    }

    /** Not for long, since a child of the worker may keep the pipe open. */
    void awaitEnd() {
        Threads.endsWithin(thread, END_MILLIS);
    }

    /** The last of what a worker that has ended printed from this count on. */
    String since(long count) {
        awaitEnd();
        long end = printed;
        byte[] bytes = new byte[(int) Math.min(end - count, tail.length)];
        for (int i = 0; i < bytes.length; i++) {
            bytes[i] = tail[(int) ((end - bytes.length + i) % tail.length)];
        }
        return new String(bytes, StandardCharsets.UTF_8).strip();
    }
}
