package pyboof.internal.handoff;

import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import pyboof.internal.Threads;
import pyboof.internal.memory.Memory;

/**
 * Native memory for the copy of an argument. Fresh pages cost several times as much as copying into them, so blocks are
 * reused, unless Python has kept a view of one. blocks.c is the other end, and explains the header.
 */
final class Block {
    private static final int HOLDERS = 0;
    private static final int IS_STALE = Long.BYTES;
    private static final int HEADER_BYTES = 64;
    private static final int LEAST_BYTES = 4096;
    private static final long IDLE_NANOS = TimeUnit.SECONDS.toNanos(5);
    /** The blocks that nobody is using, with the longest idle first. */
    private static final List<Block> IDLE = new ArrayList<>();
    private static boolean isTrimming;

    final long address;
    final Memory memory;
    private final long capacity;
    private final ByteBuffer header;
    private boolean wasIdleAtLastTrim;

    private Block(long capacity) {
        this.capacity = capacity;
        address = Native.newBlock(HEADER_BYTES + capacity);
        if (address == 0) {
            throw new OutOfMemoryError("there is no native memory for a copy of " + capacity + " bytes.");
        }
        header = Native.window(address, HEADER_BYTES).order(ByteOrder.nativeOrder());
        memory = Memory.over(capacity, true, (start, length) -> Native.window(data() + start, length));
    }

    /** A block of at least this size. It holds whatever its last user left. */
    static Block take(long bytes) {
        // Pages that are never touched cost nothing, and with few sizes there is more to reuse.
        long capacity = Long.highestOneBit(Math.max(bytes, LEAST_BYTES) - 1) << 1;
        synchronized (IDLE) {
            for (int i = IDLE.size() - 1; i >= 0; i--) {
                if (IDLE.get(i).capacity == capacity) {
                    return IDLE.remove(i);
                }
            }
        }
        return new Block(capacity);
    }

    long data() {
        return address + HEADER_BYTES;
    }

    /** Tells Python whether Java has been given the array, so that each use has to look for its changes. */
    void setStale(boolean isStale) {
        header.putLong(IS_STALE, isStale ? 1 : 0);
    }

    /** Ends Java's use of the block. */
    void giveBack() {
        setStale(false);
        boolean isKeptByPython = header.getLong(HOLDERS) > 1;
        VarHandle.acquireFence();
        if (isKeptByPython) {
            Native.dropBlock(address);
            return;
        }
        synchronized (IDLE) {
            wasIdleAtLastTrim = false;
            IDLE.add(this);
            if (!isTrimming) { // If no thread starts, the next call tries again.
                Runnable trimming = Threads.despiteFullHeap(Block::trimUntilNoneAreIdle);
                isTrimming = Threads.tryToStart(Threads.daemon("pyboof buffers", trimming));
            }
        }
    }

    private static void trimUntilNoneAreIdle() {
        for (boolean goesOn = true; goesOn;) {
            Thread.interrupted();
            LockSupport.parkNanos(IDLE_NANOS);
            synchronized (IDLE) {
                while (!IDLE.isEmpty() && IDLE.get(0).wasIdleAtLastTrim) {
                    Native.dropBlock(IDLE.remove(0).address);
                }
                for (int i = 0; i < IDLE.size(); i++) {
                    IDLE.get(i).wasIdleAtLastTrim = true;
                }
                isTrimming = !IDLE.isEmpty();
                goesOn = isTrimming;
            }
        }
    }
}
