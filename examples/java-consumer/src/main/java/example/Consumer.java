package example;

import deepboof.impl.forward.standard.ActivationReLU_F32;
import deepboof.tensors.Tensor_F32;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.FieldVector;
import pyboof.ArrowTensor;
import pyboof.arrow.TensorFiles;
import pyboof.arrow.TensorVectors;

/** Runs a DeepBoof layer and passes its result on as Arrow, with no copy. */
public final class Consumer {
    private Consumer() {
    }

    public static void main(String[] args) throws IOException {
        Tensor_F32 stock = new Tensor_F32(2, 2);
        ArrowTensor tensor = ArrowTensor.wrap(stock);
        tensor.floatBuffer().put(new float[] {-1, 2, 3, -4});

        ActivationReLU_F32 relu = new ActivationReLU_F32();
        relu.initialize(2);
        relu.forward(stock, stock);

        try (BufferAllocator allocator = new RootAllocator();
                FieldVector vector = TensorVectors.toVector("x", tensor, allocator)) {
            System.out.println("first row, from the vector: " + vector.getObject(0));
        }

        Path file = Files.createTempFile("example", ".arrow");
        TensorFiles.write(file, tensor);
        System.out.println("from the file: " + TensorFiles.read(file, "x"));
        Files.delete(file);
    }
}
