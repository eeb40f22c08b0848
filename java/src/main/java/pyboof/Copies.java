package pyboof;

import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.util.Arrays;
import pyboof.internal.memory.Layout;
import pyboof.internal.memory.Memory;
import pyboof.internal.memory.View;
import pyboof.internal.stock.Stock;

/** Copies between tensors of one shape, whatever their element types and strides, and even if they overlap. */
final class Copies {
    /** How many elements are cast at a time on their way to or from a stock tensor. */
    private static final int BLOCK = 4096;

    private Copies() {
    }

    static void between(View source, View target) {
        requireShape(source.layout().shape(), target.layout().shape());
        View from = source.mayOverlap(target) && !isOneMove(source, target) ? source.copy() : source;
        copy(from, 0, target, 0, from.layout().size());
    }

    static void toStock(View source, Stock target) {
        requireShape(source.layout().shape(), target.shape());
        withStock(isOnArrayOf(source, target) ? source.copy() : source, target, false);
    }

    static void fromStock(Stock source, View target) {
        requireShape(source.shape(), target.layout().shape());
        if (isOnArrayOf(target, source)) {
            View staged = View.allocate(target.type(), source.shape());
            withStock(staged, source, true);
            between(staged, target);
        } else {
            withStock(target, source, true);
        }
    }

    private static void requireShape(int[] source, int[] target) {
        if (!Arrays.equals(source, target)) {
            throw new IllegalArgumentException("the source has shape " + Arrays.toString(source)
                    + ", but the target has " + Arrays.toString(target) + ". Reshape one to match.");
        }
    }

    private static boolean isOnArrayOf(View view, Stock stock) {
        return view.memory().javaArray() == stock.array();
    }

    /** One bulk put moves overlapping bytes correctly. */
    private static boolean isOneMove(View source, View target) {
        return source.type() == target.type() && source.layout().isContiguous() && target.layout().isContiguous()
                && source.memory().sole() != null && target.memory().sole() != null;
    }

    private static void withStock(View view, Stock stock, boolean intoView) {
        ElementType type = stock.type().element;
        if (view.type() == type) {
            stock.copy(view, intoView);
            return;
        }
        long size = view.layout().size();
        ByteBuffer bytes = ByteBuffer.allocate((int) Math.min(size, BLOCK) * type.byteSize());
        Memory memory = new Memory(new ByteBuffer[] {bytes}, Memory.STEP, true);
        for (long done = 0; done < size; done += BLOCK) {
            int[] count = {(int) Math.min(BLOCK, size - done)};
            View block = new View(memory, type, Layout.rowMajor(count, 0), false);
            Stock part = new Stock(stock.type(), stock.array(), stock.start() + (int) done, count);
            if (intoView) {
                part.copy(block, true);
                copy(block, 0, view, done, count[0]);
            } else {
                copy(view, done, block, 0, count[0]);
                part.copy(block, false);
            }
        }
    }

    /** Copies elements from one flat index to another, in the longest pieces that are adjacent on both sides. */
    private static void copy(View from, long fromIndex, View to, long toIndex, long count) {
        int fromWidth = from.type().byteSize();
        int toWidth = to.type().byteSize();
        long fromRun = from.layout().runLength();
        long toRun = to.layout().runLength();
        // Either side may be a Java array: see ArrowTensor.fence.
        VarHandle.acquireFence();
        for (long done = 0; done < count;) {
            long source = from.layout().position(fromIndex + done) * fromWidth;
            long target = to.layout().position(toIndex + done) * toWidth;
            long adjacent = Math.min(fromRun - (fromIndex + done) % fromRun, toRun - (toIndex + done) % toRun);
            int room = Math.min(from.memory().available(source) / fromWidth, to.memory().available(target) / toWidth);
            int length = (int) Math.min(count - done, Math.min(adjacent, room));
            Elements.cast(from.type(), from.memory().window(source), from.memory().index(source),
                    to.type(), to.memory().window(target), to.memory().index(target), length);
            done += length;
        }
        VarHandle.acquireFence();
    }
}
