package pyboof.onnx;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Tensors of text. onnxruntime's Java API passes strings in the JVM's modified UTF-8, in which NUL and the characters
 * past U+FFFF, such as emoji, have other bytes than they do in a model.
 */
final class Text {
    private Text() {
    }

    static boolean crossesAsItIs(String text) {
        return text.chars().noneMatch(unit -> unit == 0 || Character.isSurrogate((char) unit));
    }

    /** One of a model's strings in modified UTF-8, so that it matches Java's. Null if that is the same. */
    static Fields respelled(Message string) {
        ByteBuffer bytes = string.bytes();
        boolean differs = false;
        for (int i = 0; i < bytes.limit(); i++) {
            differs |= bytes.get(i) == 0 || Byte.toUnsignedInt(bytes.get(i)) >= 0xF0;
        }
        if (!differs) {
            return null;
        }
        ByteBuffer modified = ByteBuffer.allocate(3 * bytes.limit());
        string.text().chars().forEach(unit -> {
            if (unit > 0 && unit < 0x80) {
                modified.put((byte) unit);
            } else if (unit < 0x800) {
                modified.put((byte) (0xC0 | unit >> 6)).put((byte) (0x80 | unit & 0x3F));
            } else {
                modified.put((byte) (0xE0 | unit >> 12)).put((byte) (0x80 | unit >> 6 & 0x3F))
                        .put((byte) (0x80 | unit & 0x3F));
            }
        });
        return new Fields().raw(modified.flip());
    }

    /** From a string, or arrays or lists of them. Flat text takes the port's shape, if it can do so in only one way. */
    static OnnxTensor tensorOf(Object value, Port port, boolean readsCharacters) throws OrtException {
        List<?> items = Arrays.asList(value);
        long[] shape = {};
        while (!items.isEmpty() && (items.get(0) instanceof Object[] || items.get(0) instanceof List)) {
            if (shape.length > port.shape().length + Long.SIZE) {
                throw new IllegalArgumentException("the lists contain themselves.");
            }
            shape = Arrays.copyOf(shape, shape.length + 1);
            shape[shape.length - 1] = itemsOf(items.get(0)).size();
            items = flattened(items, shape[shape.length - 1]);
        }
        for (Object item : items) {
            if (!(item instanceof String text)) {
                throw new IllegalArgumentException((item == null ? "null" : "a " + item.getClass().getName())
                        + " is not text.");
            }
            if (readsCharacters && !crossesAsItIs(text)) {
                throw new IllegalArgumentException("item " + items.indexOf(item) + " has NUL or a character past "
                        + "U+FFFF, such as an emoji. onnxruntime's Java API cannot pass those to this model. Remove "
                        + "them, or run the model in Python.");
            }
        }
        return OnnxTensor.createTensor(OrtEnvironment.getEnvironment(), items.toArray(new String[0]),
                shape.length > 1 ? shape : port.unflattened(shape, items.size()));
    }

    private static List<?> itemsOf(Object row) {
        return row instanceof Object[] array ? Arrays.asList(array) : row instanceof List<?> list ? list : null;
    }

    private static List<Object> flattened(List<?> rows, long length) {
        List<Object> items = new ArrayList<>();
        for (Object row : rows) {
            if (itemsOf(row) == null || itemsOf(row).size() != length) {
                throw new IllegalArgumentException("the rows are ragged. Give each " + length + " items.");
            }
            items.addAll(itemsOf(row));
        }
        return items;
    }

    /** In row-major order. */
    static String[] valuesOf(OnnxTensor tensor) throws OrtException {
        if (tensor.getInfo().getNumElements() == 0) {
            return new String[0];
        }
        List<?> items = List.of(tensor.getValue());
        for (long length : tensor.getInfo().getShape()) {
            items = flattened(items, length);
        }
        return items.toArray(new String[0]);
    }
}
