package pyboof.internal.torch7;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;

/** The numbers and bytes of a Torch7 file, binary or ASCII. */
final class Tokens {
    private static final int LONGEST_WORD = 400;

    private final ByteBuffer content;
    private final boolean isAscii;

    Tokens(byte[] content, boolean isAscii) {
        this.content = ByteBuffer.wrap(content).order(ByteOrder.LITTLE_ENDIAN);
        this.isAscii = isAscii;
    }

    int nextInt() throws IOException {
        return isAscii ? Integer.parseInt(word()) : holding(Integer.BYTES).getInt();
    }

    long nextLong() throws IOException {
        return isAscii ? Long.parseLong(word()) : holding(Long.BYTES).getLong();
    }

    float nextFloat() throws IOException {
        return isAscii ? Float.parseFloat(decimal()) : holding(Float.BYTES).getFloat();
    }

    double nextDouble() throws IOException {
        return isAscii ? Double.parseDouble(decimal()) : holding(Double.BYTES).getDouble();
    }

    String nextString() throws IOException {
        byte[] bytes = new byte[count(nextInt())];
        nextBytes(bytes);
        return new String(bytes, StandardCharsets.UTF_8);
    }

    void nextBytes(byte[] target) throws IOException {
        holding(target.length).get(target);
    }

    /** Checks a number of items that are about to be allocated, each of which takes at least a byte. */
    int count(long items) throws IOException {
        if (items < 0) {
            throw new IOException("a length is " + items);
        }
        holding(items);
        return (int) items;
    }

    private ByteBuffer holding(long bytes) throws EOFException {
        if (content.remaining() < bytes) {
            throw new EOFException();
        }
        return content;
    }

    /** Takes the one space or newline after the word too, since raw bytes may follow that. */
    private String word() throws IOException {
        StringBuilder word = new StringBuilder();
        while (word.length() < LONGEST_WORD) {
            char next = (char) holding(1).get();
            if (!Character.isWhitespace(next)) {
                word.append(next);
            } else if (!word.isEmpty()) {
                return word.toString();
            }
        }
        throw new IOException("a number has over " + LONGEST_WORD + " characters");
    }

    /** A word, with C's spellings changed to Java's. */
    private String decimal() throws IOException {
        String word = word();
        return word.endsWith("nan") ? "NaN" : word.replace("inf", "Infinity");
    }
}
