package pyboof.internal.pins;

import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import pyboof.internal.stock.Stock;

/** Keeps a stock tensor's array in place, and counts the regions that it holds, until it is closed. */
public final class Pin implements AutoCloseable {
    private final Jni jni;
    private final Regions regions;
    private final long address;
    private final Regions.Span span;
    private final boolean addsRegions;
    /** Null once closed. A cleaner may hold a closed pin for a while, and must not keep the array alive. */
    private Stock stock;

    Pin(Jni jni, Regions regions, Stock stock) {
        this.jni = jni;
        this.regions = regions;
        this.stock = stock;
        address = jni.pin(stock.array());
        try {
            span = Regions.Span.of(address, (long) Array.getLength(stock.array()) * stock.type().element.byteSize());
            addsRegions = regions.add(span);
        } catch (OutOfMemoryError error) {
            jni.unpin(stock.array(), address);
            throw error;
        }
    }

    /** A native-order buffer that starts so many bytes into the tensor. It must not be used after {@link #close}. */
    public ByteBuffer buffer(long start, int length) {
        long first = address + (long) stock.start() * stock.type().element.byteSize();
        return jni.buffer(first + start, length).order(ByteOrder.nativeOrder());
    }

    /** Whether this pin took a region that the cap has no room for. */
    boolean breaksCap() {
        return addsRegions && span.isSmall() && regions.isOverCap();
    }

    /** Whether this pin took regions that no other pin held. */
    boolean addsRegions() {
        return addsRegions;
    }

    Regions.Span span() {
        return span;
    }

    @Override
    public synchronized void close() {
        if (stock != null) {
            jni.unpin(stock.array(), address);
            stock = null;
            regions.remove(span);
        }
    }
}
