package pyboof.onnx;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/**
 * A Protobuf message, or a string, where it lies. An ONNX file needs only a few edits, which is not worth a dependency
 * that would have to match the application's, nor a copy of all its weights on the heap.
 *
 * @param bytes its content
 */
record Message(ByteBuffer bytes) {
    private static final Message EMPTY = new Message(ByteBuffer.allocate(0));

    /** The bytes are not Protobuf. */
    static final class Damage extends RuntimeException {
        private static final long serialVersionUID = 1L;
    }

    /** Gives the fields that are to stand in place of one, or null to keep it. */
    interface Edit {
        Fields apply(int number, Message content);
    }

    /** Steps through the fields. */
    private final class Cursor {
        private int start;
        private int end;
        private int number;
        private long integer;
        /** Null unless the field is a message or a string. */
        private Message content;

        boolean next() {
            start = end;
            if (end == bytes.limit()) {
                return false;
            }
            long key = varint();
            number = (int) (key >>> 3);
            content = null;
            switch ((int) key & 7) {
                case 0 -> integer = varint();
                case 1 -> skip(Long.BYTES);
                case 2 -> {
                    long length = varint();
                    content = new Message(bytes.slice(skip(length), (int) length));
                }
                case 5 -> skip(Integer.BYTES);
                default -> throw new Damage();
            }
            return true;
        }

        /** Gives the position from which it has skipped. */
        private int skip(long length) {
            if (length < 0 || length > bytes.limit() - end) {
                throw new Damage();
            }
            end += (int) length;
            return end - (int) length;
        }

        private long varint() {
            long value = 0;
            for (int shift = 0; shift < Long.SIZE; shift += 7) {
                byte next = bytes.get(skip(1));
                value |= (next & 0x7FL) << shift;
                if (next >= 0) {
                    return value;
                }
            }
            throw new Damage();
        }
    }

    List<Message> all(int number) {
        List<Message> found = new ArrayList<>();
        for (Cursor field = new Cursor(); field.next();) {
            if (field.number == number && field.content != null) {
                found.add(field.content);
            }
        }
        return found;
    }

    /** Empty if there is none. */
    Message get(int number) {
        List<Message> found = all(number);
        return found.isEmpty() ? EMPTY : found.get(found.size() - 1);
    }

    /** Zero if there is none. */
    long integer(int number) {
        long found = 0;
        for (Cursor field = new Cursor(); field.next();) {
            found = field.number == number && field.content == null ? field.integer : found;
        }
        return found;
    }

    String text() {
        return StandardCharsets.UTF_8.decode(bytes.duplicate()).toString();
    }

    String text(int number) {
        return get(number).text();
    }

    /** All of the fields, to which more can be added. Of two single values, Protobuf takes the later. */
    Fields fields() {
        return new Fields().raw(bytes);
    }

    /** Null if the edit keeps every field. It is shown only messages and strings. */
    Fields edited(Edit edit) {
        Fields result = new Fields();
        int kept = 0;
        for (Cursor field = new Cursor(); field.next();) {
            Fields replacement = field.content == null ? null : edit.apply(field.number, field.content);
            if (replacement != null) {
                result.raw(bytes.slice(kept, field.start - kept)).add(replacement);
                kept = field.end;
            }
        }
        return kept == 0 ? null : result.raw(bytes.slice(kept, bytes.limit() - kept));
    }
}
