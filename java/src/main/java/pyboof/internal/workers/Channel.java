package pyboof.internal.workers;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.zip.CRC32;

/**
 * The two pipes of one worker. They are its standard input and output, so no other user can reach them.
 *
 * <p>A request is its number, the ends of its four parts, and those: the callee's path, the result's form, the extras
 * and the arguments. A reply is that number, its kind, the lengths of its value and extras, a checksum of those two, a
 * checksum of the header so far, and then the two. Numbers are little-endian.
 */
final class Channel {
    static final byte[] NOTHING = {};
    static final int RESULT = 0;
    /** The value is the type of Python's exception, and its traceback. */
    static final int FAILURE = 1;
    /** The value is the number of bytes that shared memory lacks room for. The worker waits to be told to try again. */
    static final int NO_ROOM = 2;

    private static final byte[] GREETING = "\npyboof worker ready\n".getBytes(StandardCharsets.US_ASCII);
    private static final int CHECKED_BYTES = 24;

    private final InputStream replies;
    private final OutputStream requests;
    private final ByteBuffer head = ByteBuffer.allocate(CHECKED_BYTES + Integer.BYTES).order(ByteOrder.LITTLE_ENDIAN);
    private final CRC32 sum = new CRC32();

    record Reply(int kind, byte[] value, byte[] extras) {
    }

    /** Something other than pyboof has written to the pipe. */
    static final class Damage extends IOException {
        private static final long serialVersionUID = 1L;
    }

    Channel(Process process) {
        replies = process.getInputStream();
        requests = process.getOutputStream();
    }

    /** Skips whatever was printed before the worker took over its standard output. */
    void awaitGreeting() throws IOException {
        for (int matched = 0; matched < GREETING.length;) {
            int next = replies.read();
            if (next < 0) {
                throw new EOFException();
            }
            matched = next == GREETING[matched] ? matched + 1 : next == GREETING[0] ? 1 : 0;
        }
    }

    void send(long number, byte[] callee, byte[] form, byte[] extras, byte[] arguments) throws IOException {
        int extrasEnd = callee.length + form.length + extras.length;
        head.clear().putLong(number).putInt(callee.length).putInt(callee.length + form.length).putInt(extrasEnd)
                .putInt(extrasEnd + arguments.length); // Python reads these as unsigned.
        requests.write(head.array(), 0, head.position());
        requests.write(callee);
        requests.write(form);
        requests.write(extras);
        requests.write(arguments);
        requests.flush();
    }

    void askToExit() throws IOException {
        send(0, NOTHING, NOTHING, NOTHING, NOTHING);
    }

    Reply receive(long number) throws IOException {
        read(head.clear().array());
        sum.reset();
        sum.update(head.array(), 0, CHECKED_BYTES);
        if (head.getInt(CHECKED_BYTES) != (int) sum.getValue() || head.getLong() != number) {
            throw new Damage();
        }
        Reply reply = new Reply(head.getInt(), read(new byte[head.getInt()]), read(new byte[head.getInt()]));
        sum.reset();
        sum.update(reply.value);
        sum.update(reply.extras);
        if (head.getInt() != (int) sum.getValue()) {
            throw new Damage();
        }
        return reply;
    }

    private byte[] read(byte[] bytes) throws IOException {
        if (replies.readNBytes(bytes, 0, bytes.length) < bytes.length) {
            throw new EOFException();
        }
        return bytes;
    }
}
