import deepboof.tensors.Tensor_F32;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import pyboof.ArrowTensor;
import pyboof.internal.pins.Machine;

/**
 * Shares large arrays that are not pinned, while the heap is fragmented, collected in full and run out. Those are the
 * times when G1 might move one. Its argument is in seconds.
 */
public final class LargeSoak {
    private static final int LEAST_LENGTH = (int) (Machine.current().leastSharedBytes() / Float.BYTES);
    private static final Random RANDOM = new Random(0);

    private LargeSoak() {
    }

    public static void main(String[] args) {
        Tensor_F32[] stocks = new Tensor_F32[40];
        ArrowTensor[] views = new ArrowTensor[stocks.length];
        long checks = 0;
        long exhaustions = 0;
        long end = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
        do {
            List<Object> hog = new ArrayList<>();
            try {
                while (true) {
                    int slot = RANDOM.nextInt(stocks.length);
                    Tensor_F32 stock = new Tensor_F32(LEAST_LENGTH * (1 + RANDOM.nextInt(2) * RANDOM.nextInt(6)));
                    views[slot] = ArrowTensor.wrap(stock);
                    stocks[slot] = stock;
                    hog.add(RANDOM.nextBoolean() ? new float[LEAST_LENGTH * RANDOM.nextInt(40)] : new byte[2000][500]);
                    if (RANDOM.nextInt(50) == 0) {
                        System.gc();
                    }
                }
            } catch (OutOfMemoryError full) {
                hog.clear();
                exhaustions++;
            }
            for (int slot = 0; slot < stocks.length; slot++) {
                if (stocks[slot] != null) {
                    check(stocks[slot], views[slot]);
                    checks++;
                }
            }
        } while (System.nanoTime() < end);
        System.out.println("passed " + checks + " checks after " + exhaustions + " full heaps on " + Runtime.version());
    }

    /** Only Java writes. After a move, a write through the view would land in some other object. */
    private static void check(Tensor_F32 stock, ArrowTensor view) {
        int index = RANDOM.nextInt(stock.d.length);
        stock.d[index] = 1 + RANDOM.nextInt(1 << 20);
        assert view.getDouble(index) == stock.d[index] : "the view missed the array's write: it moved";
    }
}
