package app;

import deepboof.tensors.Tensor_F32;
import java.io.IOException;
import java.nio.file.Path;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.FieldVector;
import pyboof.ArrowTensor;
import pyboof.arrow.TensorFiles;
import pyboof.arrow.TensorVectors;
import pyboof.onnx.OnnxFunction;

/** Uses each optional dependency. Takes a model for rows of two, and a file to write. */
public final class Main {
    private Main() {
    }

    public static void main(String[] args) throws IOException {
        Tensor_F32 stock = new Tensor_F32(1, 2);
        ArrowTensor view = ArrowTensor.wrap(stock);
        view.floatBuffer().put(new float[] {1, 2});
        try (BufferAllocator allocator = new RootAllocator();
                FieldVector vector = TensorVectors.toVector("x", stock, allocator);
                OnnxFunction function = OnnxFunction.load(Path.of(args[0]))) {
            function.forward(stock, stock);
            System.out.println(vector.getObject(0));
        }
        TensorFiles.write(Path.of(args[1]), view);
        System.out.println(TensorFiles.read(Path.of(args[1]), "x").equals(view));
    }
}
