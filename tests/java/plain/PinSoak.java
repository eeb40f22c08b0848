import deepboof.tensors.Tensor_F32;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.LongAdder;
import pyboof.ArrowTensor;
import pyboof.internal.pins.Pin;
import pyboof.internal.pins.Pins;
import pyboof.internal.stock.Stock;

/** Pins, writes, checks and drops arrays on many threads under heavy collection. Its argument is in seconds. */
public final class PinSoak {
    private static final int THREADS = 8;
    private static final int HELD_BY_EACH = 5;
    private static final int OLD_LENGTH = 32;
    private static final int[] NEW_LENGTHS = {OLD_LENGTH, 1000, 300_000};
    private static final LongAdder CHECKS = new LongAdder();

    /** Old arrays among dying neighbours are what a mixed collection wants to move. */
    private final float[][] old = new float[600_000][OLD_LENGTH];
    private final Instant end;

    private record Shared(Tensor_F32 stock, ArrowTensor view) {
    }

    private PinSoak(double seconds) {
        end = Instant.now().plus(Duration.ofMillis((long) (seconds * 1000)));
    }

    public static void main(String[] args) throws InterruptedException {
        Checks.failOnAnyThread();
        PinSoak soak = new PinSoak(Double.parseDouble(args[0]));
        List<Thread> threads = new ArrayList<>(List.of(new Thread(soak::churn)));
        for (int i = 0; i < THREADS; i++) {
            int number = i;
            threads.add(new Thread(() -> soak.share(number)));
        }
        threads.forEach(Thread::start);
        for (Thread thread : threads) {
            thread.join();
        }
        long collections = ManagementFactory.getGarbageCollectorMXBeans().stream()
                .filter(bean -> !bean.getName().contains("Pauses")).mapToLong(bean -> bean.getCollectionCount()).sum();
        Checks.awaitNoPins();
        System.out.println(
                "passed " + CHECKS + " checks and " + collections + " collections on " + Runtime.version());
    }

    private void churn() {
        Random random = new Random(0);
        while (Instant.now().isBefore(end)) {
            for (int i = 0; i < 10_000; i++) {
                old[random.nextInt(old.length)] = new float[OLD_LENGTH];
            }
        }
    }

    private void share(int thread) {
        Random random = new Random(thread);
        Shared[] held = new Shared[HELD_BY_EACH];
        Arrays.setAll(held, slot -> wrap(random));
        do {
            check(held[random.nextInt(HELD_BY_EACH)], thread, random.nextInt(1 << 20));
            // The first two come and go. The rest stay through many collections.
            int slot = random.nextInt(HELD_BY_EACH);
            if (random.nextDouble() < (slot < 2 ? 1e-3 : 1e-5)) {
                held[slot] = wrap(random);
                checkScopedPin(pick(random), thread, random.nextInt(1 << 20));
            }
        } while (Instant.now().isBefore(end));
    }

    private Tensor_F32 pick(Random random) {
        return random.nextBoolean() ? Checks.on(old[random.nextInt(old.length)], 0, OLD_LENGTH)
                : new Tensor_F32(NEW_LENGTHS[random.nextInt(NEW_LENGTHS.length)]);
    }

    private Shared wrap(Random random) {
        Tensor_F32 stock = pick(random);
        return new Shared(stock, ArrowTensor.wrap(stock));
    }

    /** Two threads may pick one old array, so each keeps to an element of its own. */
    private static void check(Shared shared, int index, int value) {
        shared.view.setDouble(value, index);
        assert shared.stock.d[index] == value : "the array missed the view's write: it moved";
        shared.stock.d[index] = value + 1;
        assert shared.view.getDouble(index) == value + 1 : "the view missed the array's write: it moved";
        CHECKS.increment();
    }

    private static void checkScopedPin(Tensor_F32 stock, int index, int value) {
        try (Pin pin = Pins.tryPin(Stock.of(stock))) {
            if (pin == null) {
                return;
            }
            pin.buffer((long) index * Float.BYTES, Float.BYTES).putFloat(0, value);
        }
        assert stock.d[index] == value : "the array missed a write through a scoped pin";
    }
}
