import deepboof.tensors.Tensor_F32;
import pyboof.ArrowTensor;

/** Wraps a stock tensor, and prints what it wrote to the array or else why that was refused. */
public final class Wrap {
    private Wrap() {
    }

    public static void main(String[] args) {
        Tensor_F32 stock = new Tensor_F32(1);
        try {
            ArrowTensor.wrap(stock).setDouble(7, 0);
            System.out.println(stock.d[0]);
        } catch (IllegalStateException refusal) {
            System.out.println(refusal.getMessage());
        }
    }
}
