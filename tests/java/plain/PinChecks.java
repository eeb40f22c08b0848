import deepboof.Tensor;
import deepboof.tensors.Tensor_F32;
import deepboof.tensors.Tensor_F64;
import deepboof.tensors.Tensor_S32;
import deepboof.tensors.Tensor_S64;
import deepboof.tensors.Tensor_U8;
import java.lang.ref.WeakReference;
import java.lang.reflect.Array;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.Float4Vector;
import pyboof.ArrowTensor;
import pyboof.arrow.TensorVectors;
import pyboof.internal.pins.Machine;
import pyboof.internal.pins.RegionCounts;

/** Pins with no Python. Run it on a qualified JVM with a heap of 256 MiB. */
public final class PinChecks {
    private static final Machine MACHINE = Machine.current();
    private static Object garbage;

    private PinChecks() {
    }

    public static void main(String[] args) {
        List<Runnable> checks = List.of(PinChecks::everyTypeIsShared, PinChecks::aBufferAloneKeepsThePin,
                PinChecks::aVectorIsShared, PinChecks::compiledLoopsSeeEachWrite, PinChecks::copiesOntoTheSameArray,
                PinChecks::largeGarbageIsFreed, PinChecks::aLaterWrapEndsLargePins, PinChecks::smallGarbageIsFreed,
                PinChecks::theCapHolds);
        for (Runnable check : checks) {
            check.run();
            Checks.awaitNoPins();
        }
    }

    private static void everyTypeIsShared() {
        for (Tensor<?> whole : List.of(
                new Tensor_F32(9), new Tensor_F64(9), new Tensor_S32(9), new Tensor_S64(9), new Tensor_U8(9))) {
            ArrowTensor view = ArrowTensor.wrap(whole.subtensor(2, new int[] {2, 3}));
            System.gc();
            view.setLong(5, 1, 2);
            Array.setByte(whole.getData(), 3, (byte) 6);
            assert view.isShape(2, 3) && whole.getDouble(7) == 5 && view.getLong(0, 1) == 6 : view;
        }
        assert ArrowTensor.wrap(new Tensor_F32(0, 3)).size() == 0;
    }

    private static void aBufferAloneKeepsThePin() {
        Tensor_F32 stock = new Tensor_F32(4, 4);
        FloatBuffer row = ArrowTensor.wrap(stock).select(0, 1).floatBuffer().slice(1, 2);
        for (int round = 1; round < 4; round++) {
            System.gc();
            assert Checks.regionsHeld() == 1;
            row.put(0, round);
            assert stock.get(1, 1) == round;
        }
    }

    private static void aVectorIsShared() {
        Tensor_F32 stock = new Tensor_F32(3);
        try (BufferAllocator allocator = new RootAllocator();
                Float4Vector vector = (Float4Vector) TensorVectors.toVector("x", stock, allocator)) {
            System.gc();
            System.gc();
            stock.d[1] = 4;
            vector.set(2, 8);
            assert vector.get(1) == 4 && stock.d[2] == 8 && Checks.regionsHeld() == 1;
        }
    }

    private static void compiledLoopsSeeEachWrite() {
        Tensor_S32 stock = new Tensor_S32(1);
        ArrowTensor view = ArrowTensor.wrap(stock);
        for (int round = 0; round < 3000; round++) {
            assert staleReads(stock.d, view) == 0 : "the compiler reordered the array's and the view's accesses";
        }
    }

    private static int staleReads(int[] array, ArrowTensor view) {
        int[] first = {0};
        int stale = 0;
        for (int i = 0; i < 1000; i++) {
            view.setLong(-1, first);
            array[0] = i;
            stale += view.getLong(first) == i ? 0 : 1;
            view.setLong(-1, first);
            stale += array[0] == -1 ? 0 : 1;
        }
        return stale;
    }

    private static void copiesOntoTheSameArray() {
        Tensor_F32 stock = Checks.on(new float[] {1, 2, 3, 4}, 0, 2, 2);
        ArrowTensor transposed = ArrowTensor.wrap(stock).permute(1, 0);
        transposed.copyTo(stock);
        assert Arrays.equals(stock.d, new float[] {1, 3, 2, 4});
        transposed.copyFrom(stock);
        assert Arrays.equals(stock.d, new float[] {1, 2, 3, 4});
    }

    private static void largeGarbageIsFreed() {
        for (int i = 0; i < 10; i++) {
            ArrowTensor.wrap(new Tensor_U8(64 << 20)).setLong(1, 0);
        }
    }

    /** A JVM that is out of memory gives one collection, so that has to be enough. */
    private static void aLaterWrapEndsLargePins() {
        Tensor_U8 first = new Tensor_U8(40 << 20);
        Tensor_U8 second = new Tensor_U8(40 << 20);
        WeakReference<byte[]> array = new WeakReference<>(first.d);
        ArrowTensor.wrap(first);
        first = null;
        ArrowTensor.wrap(second);
        System.gc();
        assert array.refersTo(null);
    }

    /** A small tensor in another region than the last one's. */
    private static Tensor_F32 scattered() {
        for (int i = 0; i < MACHINE.regionBytes() / 256; i++) {
            garbage = new byte[256];
        }
        return new Tensor_F32(16);
    }

    private static void smallGarbageIsFreed() {
        for (int i = 0; i < 2 * MACHINE.regionCap(); i++) {
            ArrowTensor.wrap(scattered());
        }
    }

    private static void theCapHolds() {
        long pythons = 10;
        RegionCounts.SHARED.putLong(Long.BYTES, pythons);
        List<ArrowTensor> views = new ArrayList<>();
        Checks.refused(IllegalStateException.class, "-Xmx", () -> {
            for (int i = 0; i < 4 * MACHINE.regionCap(); i++) {
                views.add(ArrowTensor.wrap(scattered()));
            }
        });
        assert Checks.regionsHeld() == MACHINE.regionCap() - pythons : Checks.regionsHeld();
        assert ArrowTensor.wrap(new Tensor_U8((int) MACHINE.regionBytes())).size() > 0 : "large arrays have no cap";
        views.subList(0, 20).clear();
        for (int i = 0; i < 5; i++) {
            views.add(ArrowTensor.wrap(scattered()));
        }
    }
}
