package pyboof.internal.handoff;

import deepboof.Tensor;
import pyboof.ElementType;
import pyboof.internal.stock.Stock;
import pyboof.internal.stock.StockType;

/** The copy that Python works on, for the length of a call, in place of a range of a Java array. */
public final class ArgumentCopy {
    private final int start;
    private final int width;
    private final Block work;
    private final Block before;
    /** Null once the call has ended. Python may keep this object, and must not keep the array alive with it. */
    private Mirror mirror;

    ArgumentCopy(Object array, int start, int length, ElementType element) {
        this.start = start;
        width = element.byteSize();
        work = Block.take((long) length * width);
        try {
            before = Block.take((long) length * width);
        } catch (OutOfMemoryError error) {
            work.giveBack();
            throw error;
        }
        mirror = new Mirror(array, start, length, element, work, before);
        mirror.fill();
    }

    /** The parcel that shows Python this copy in place of the given one's elements. */
    Parcel standIn(Parcel original) {
        long[] words = original.words();
        words[Parcel.OFFSET] = work.data() + (words[Parcel.OFFSET] - start) * width;
        words[Parcel.EXTENT] = work.address;
        return original.as(Parcel.COPY, this);
    }

    /**
     * For Python to pass back: a stock tensor on the original of the contiguous elements at this address, with
     * Python's changes in it. Null if the call has ended, or if the array's elements are of another type.
     */
    public synchronized Tensor<?> original(long address, int typeOrdinal, int[] shape) {
        StockType type = mirror == null ? null : StockType.of(mirror.array());
        long offset = address - work.data();
        if (type == null || mirror.type().ordinal() != typeOrdinal || offset % width != 0) {
            return null;
        }
        refresh();
        work.setStale(true);
        return new Stock(type, mirror.array(), start + (int) (offset / width), shape).header();
    }

    /** Brings each side's changes to the other. */
    public synchronized void refresh() {
        if (mirror != null) {
            mirror.exchange();
        }
    }

    synchronized void end() {
        try {
            mirror.writeBack();
        } finally {
            mirror = null;
            before.giveBack();
            work.giveBack();
        }
    }
}
