package pyboof.internal.layers;

import deepboof.Tensor;
import deepboof.impl.forward.standard.BaseFunction;
import deepboof.misc.TensorOps;
import deepboof.tensors.Tensor_F32;
import deepboof.tensors.Tensor_F64;
import java.util.List;

/** A layer without parameters, for either float type, that changes each row's values as doubles. */
public abstract class RowFunction<T extends Tensor<T>> extends BaseFunction<T> {
    private final Class<T> type;

    RowFunction(Class<T> type) {
        this.type = type;
    }

    abstract void change(double[] row);

    @Override
    public void _initialize() {
        shapeOutput = shapeInput.clone();
    }

    @Override
    public void _setParameters(List<T> none) {
    }

    @Override
    public void _forward(T input, T output) {
        type.cast(input);
        type.cast(output);
        double[] row = new double[TensorOps.tensorLength(shapeInput)];
        for (int number = 0; number < miniBatchSize; number++) {
            read(input, input.startIndex + number * row.length, row);
            change(row);
            write(row, output, output.startIndex + number * row.length);
        }
    }

    private static void read(Tensor<?> tensor, int start, double[] row) {
        if (tensor instanceof Tensor_F32 floats) {
            for (int i = 0; i < row.length; i++) {
                row[i] = floats.d[start + i];
            }
        } else {
            System.arraycopy(((Tensor_F64) tensor).d, start, row, 0, row.length);
        }
    }

    private static void write(double[] row, Tensor<?> tensor, int start) {
        if (tensor instanceof Tensor_F32 floats) {
            for (int i = 0; i < row.length; i++) {
                floats.d[start + i] = (float) row[i];
            }
        } else {
            System.arraycopy(row, 0, ((Tensor_F64) tensor).d, start, row.length);
        }
    }

    @Override
    public Class<T> getTensorType() {
        return type;
    }

    @Override
    public String toString() {
        return getClass().getSimpleName();
    }
}
