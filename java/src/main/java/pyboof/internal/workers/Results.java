package pyboof.internal.workers;

import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import pyboof.ArrowTensor;
import pyboof.ElementType;
import pyboof.internal.access.Tensors;
import pyboof.internal.libraries.Kind;
import pyboof.internal.memory.Layout;
import pyboof.internal.memory.Memory;
import pyboof.internal.memory.PrimitiveArrays;
import pyboof.internal.memory.View;
import pyboof.internal.pacing.Mappings;
import pyboof.internal.results.Outcomes;
import pyboof.internal.stock.Stock;
import pyboof.internal.stock.StockType;
import pyboof.internal.values.Tables;

/**
 * Makes the sides of a result. pyboof/_worker/results.py is the other end. Nothing that it says can reach memory other
 * than its own files and the allocations that it was given.
 *
 * @param pool the pool
 * @param worker the worker that sent them
 * @param originals the Java objects that became the call's sides
 */
record Results(Pool pool, Worker worker, Object[] originals) {
    /** It goes on after a failure, since only making a side frees the file or object behind it. */
    Object[] sides(List<?> described) {
        Object[] sides = new Object[described.size()];
        Throwable failure = null;
        for (int i = 0; i < sides.length; i++) {
            try {
                sides[i] = side(described.get(i));
            } catch (RuntimeException | OutOfMemoryError error) {
                failure = failure == null ? error : failure;
            }
        }
        if (failure instanceof OutOfMemoryError full) {
            throw full;
        }
        if (failure != null) {
            throw (RuntimeException) failure;
        }
        return sides;
    }

    private Object side(Object described) {
        List<?> parts = (List<?>) described;
        return switch ((String) parts.get(0)) {
            case "argument" -> originals[Math.toIntExact((Long) parts.get(1))];
            case "object" -> Outcomes.of(Remote.kept(pool, worker, (Long) parts.get(1)), (String) parts.get(2));
            case "stream" -> stream(Remote.kept(pool, worker, (Long) parts.get(1)));
            case "messages" -> Objects.requireNonNull(memoryOf(parts.get(1), -1).sole(),
                    "one row or dictionary of a worker's table has over 2 GiB.");
            case "view" -> view(parts);
            default -> tensor(parts.get(1), typeOf(parts.get(2)), shapeOf(parts.get(3)), (String) parts.get(4));
        };
    }

    private static Object stream(Remote next) {
        return Tables.instance().reader(() -> (ByteBuffer) next.callWithNothing(), next::drop);
    }

    private static ElementType typeOf(Object ordinal) {
        return ElementType.values()[Math.toIntExact((Long) ordinal)];
    }

    private static int[] shapeOf(Object lengths) {
        return ((List<?>) lengths).stream().mapToInt(length -> Math.toIntExact((Long) length)).toArray();
    }

    private ArrowTensor view(List<?> parts) {
        Allocation allocation = worker.holdings.allocation((String) parts.get(1));
        ElementType type = typeOf(parts.get(3));
        long[] strides = ((List<?>) parts.get(5)).stream().mapToLong(stride -> (Long) stride).toArray();
        Layout layout = new Layout(shapeOf(parts.get(4)), strides, (Long) parts.get(2) / type.byteSize());
        if (layout.size() > 0
                && (layout.lowest() < 0 || layout.lowest() + layout.extent() > allocation.bytes() / type.byteSize())) {
            throw new IllegalStateException("a worker has returned a view that reaches outside its tensor.");
        }
        return Tensors.on(new View(allocation.memory(), type, layout, (Boolean) parts.get(6)));
    }

    private Object tensor(Object content, ElementType type, int[] shape, String javaClass) {
        Layout layout = Layout.rowMajor(shape, 0);
        Memory memory = memoryOf(content, layout.size() * type.byteSize());
        if ("pyboof.ArrowTensor".equals(javaClass)) {
            return Tensors.on(new View(memory, type, layout, false));
        }
        int length = Math.toIntExact(layout.size());
        Object array = Kind.newArray(type, length);
        PrimitiveArrays.get(memory, array, length, type.byteSize());
        return javaClass.endsWith("[]") ? array
                : new Stock(StockType.of(array), array, 0, shape.length == 0 ? new int[] {1} : shape).header();
    }

    /** The content is the bytes themselves, or the number of their file. A size of -1 stands for all of it. */
    private Memory memoryOf(Object content, long size) {
        if (content instanceof byte[] bytes) {
            Memory memory = Memory.allocate(size < 0 ? bytes.length : Objects.checkIndex(size, bytes.length + 1), 1);
            memory.sole().put(0, bytes);
            return memory;
        }
        Path file = worker.folder.resolve("result-" + (Long) content);
        try {
            Mappings.requireRoom();
            return SharedMemory.map(file, size < 0 ? file.toFile().length() : size, () -> { });
        } finally {
            SharedMemory.delete(file);
        }
    }
}
