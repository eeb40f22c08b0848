package bench;

import deepboof.tensors.Tensor_F32;
import java.nio.FloatBuffer;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;
import pyboof.ArrowTensor;
import pyboof.ElementType;

/** ArrowTensor beside a stock tensor, on 4 MiB of floats. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@Warmup(iterations = 3, time = 500, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 4, time = 500, timeUnit = TimeUnit.MILLISECONDS)
@Fork(2)
public class TensorBenchmark {
    private static final int PLANES = 64;
    private static final int SIDE = 128;

    private final Tensor_F32 stock = new Tensor_F32(PLANES, SIDE, SIDE);
    private final Tensor_F32 other = new Tensor_F32(PLANES, SIDE, SIDE);
    private final ArrowTensor arrow = ArrowTensor.allocate(ElementType.FLOAT32, PLANES, SIDE, SIDE);

    @Setup
    public void fill() {
        for (int i = 0; i < stock.d.length; i++) {
            stock.d[i] = i % 7;
        }
        arrow.copyFrom(stock);
    }

    @Benchmark
    public float sumArray() {
        float sum = 0;
        for (float value : stock.d) {
            sum += value;
        }
        return sum;
    }

    @Benchmark
    public float sumBuffer() {
        FloatBuffer values = arrow.floatBuffer();
        float sum = 0;
        for (int i = 0; i < values.limit(); i++) {
            sum += values.get(i);
        }
        return sum;
    }

    @Benchmark
    public double getStock() {
        double sum = 0;
        for (int plane = 0; plane < PLANES; plane++) {
            for (int row = 0; row < SIDE; row++) {
                for (int column = 0; column < SIDE; column++) {
                    sum += stock.get(plane, row, column);
                }
            }
        }
        return sum;
    }

    @Benchmark
    public double getArrow() {
        double sum = 0;
        for (int plane = 0; plane < PLANES; plane++) {
            for (int row = 0; row < SIDE; row++) {
                for (int column = 0; column < SIDE; column++) {
                    sum += arrow.getDouble(plane, row, column);
                }
            }
        }
        return sum;
    }

    @Benchmark
    public void arraycopy() {
        System.arraycopy(stock.d, 0, other.d, 0, stock.d.length);
    }

    @Benchmark
    public void copyTo() {
        arrow.copyTo(other);
    }

    @Benchmark
    public void copyFrom() {
        arrow.copyFrom(stock);
    }
}
