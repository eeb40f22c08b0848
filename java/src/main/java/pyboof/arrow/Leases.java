package pyboof.arrow;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import org.apache.arrow.memory.AllocationManager;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.BufferLedger;
import org.apache.arrow.memory.ForeignAllocation;
import org.apache.arrow.memory.ReferenceManager;
import org.apache.arrow.memory.util.MemoryUtil;
import pyboof.ArrowTensor;
import pyboof.internal.access.Tensors;
import pyboof.internal.memory.Memory;
import pyboof.internal.memory.View;
import pyboof.internal.pacing.Gauge;
import pyboof.internal.pacing.Pacer;
import pyboof.internal.pacing.Releases;

/** Joins Arrow Java's reference counts to the garbage collector, which tensors rely on. */
final class Leases {
    private static final Set<Loan> LENT = ConcurrentHashMap.newKeySet();
    private static final Set<Lease> BORROWED = ConcurrentHashMap.newKeySet();

    private Leases() {
    }

    /** A tensor's memory, which stays alive until Arrow releases it. */
    private static final class Loan extends ForeignAllocation {
        private final ArrowTensor tensor;
        private volatile ReferenceManager manager;

        Loan(ArrowTensor tensor, long size, long address) {
            super(size, address);
            this.tensor = tensor;
        }

        @Override
        protected void release0() {
            LENT.remove(this);
        }
    }

    /** One count on a vector's memory, which a window holds until it is collected. */
    private static final class Lease implements Runnable {
        private final ReferenceManager manager;
        private final long bytes;

        Lease(ReferenceManager manager, long bytes) {
            this.manager = manager;
            this.bytes = bytes;
        }

        @Override
        public void run() {
            try {
                manager.release();
            } finally {
                BORROWED.remove(this);
                Gauge.VECTORS.subtract(bytes);
            }
        }
    }

    static ArrowBuf lend(ArrowTensor tensor, BufferAllocator allocator) {
        View view = Tensors.viewOf(tensor);
        if (view.byteSize() == 0) {
            return allocator.getEmpty();
        }
        Memory memory = view.memory();
        long start = view.byteOffset();
        if (!memory.isOneAddressRange() && view.byteSize() > memory.available(start)) {
            throw new IllegalArgumentException("the " + view.byteSize() + " bytes of this tensor are in several "
                    + "pieces. Convert slices of its rows, or launch the program with pyboof run.");
        }
        long address = MemoryUtil.getByteBufferAddress(memory.window(start)) + memory.index(start);
        Loan loan = new Loan(tensor, view.byteSize(), address);
        ArrowBuf buffer = allocator.wrapForeignAllocation(loan);
        loan.manager = buffer.getReferenceManager();
        LENT.add(loan);
        return buffer;
    }

    static Memory borrow(ArrowBuf buffer, long bytes) {
        List<Releases.Claim> leases = new ArrayList<>();
        Memory memory = Memory.over(bytes, true, (start, length) -> {
            ByteBuffer window = buffer.nioBuffer(start, length);
            Lease lease = new Lease(buffer.getReferenceManager(), length);
            lease.manager.retain();
            BORROWED.add(lease);
            leases.add(new Releases.Claim(lease).heldBy(window));
            Gauge.VECTORS.add(length);
            return window;
        });
        memory.setGiveBack(() -> leases.forEach(Releases.Claim::end));
        return memory;
    }

    /** Foreign memory may be a read-only mapping, where a write would crash the JVM. */
    static boolean isWritable(ArrowBuf buffer) {
        AllocationManager owner = allocationOf(buffer.getReferenceManager());
        return owner != null && (!owner.getClass().getSimpleName().equals("ForeignAllocationManager")
                || LENT.stream().anyMatch(loan -> allocationOf(loan.manager) == owner && !loan.tensor.isReadOnly()));
    }

    private static AllocationManager allocationOf(ReferenceManager manager) {
        return manager instanceof BufferLedger ledger ? ledger.getAllocationManager() : null;
    }

    static void awaitReturn(BufferAllocator allocator) {
        Predicate<Lease> isOwed = lease -> lease.manager.getAllocator() == allocator;
        if (!Pacer.collectUntil(() -> BORROWED.stream().noneMatch(isOwed))) {
            throw new IllegalStateException("a tensor still uses memory of allocator " + allocator.getName()
                    + ", which stays open. Drop the tensor and its views and buffers, or keep its copy().");
        }
    }
}
