package pyboof.internal.handoff;

import java.lang.ref.SoftReference;
import pyboof.internal.pins.Machine;

/**
 * Room on the heap for JPype. When JPype meets an OutOfMemoryError it asks for the error's text, which causes the next
 * one, for as long as the stack lasts. So a call uses JPype only while there is this array, which the collector takes
 * back before it gives up. It fills a region, since G1 makes new objects only in empty ones.
 */
final class Reserve {
    private static final int BYTES = (int) Math.max(Machine.current().regionBytes() / 2, 512 << 10);
    private static volatile SoftReference<byte[]> array = new SoftReference<>(null);

    private Reserve() {
    }

    /** calls.c calls this. It throws OutOfMemoryError if the heap is too full. */
    static void require() {
        if (array.get() == null) {
            // Without room for a second, the very next object would take the first back, with a full collection.
            byte[][] two = new byte[2][BYTES];
            array = new SoftReference<>(two[0]);
        }
    }
}
