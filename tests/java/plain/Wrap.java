import deepboof.tensors.Tensor_F32;
import pyboof.ArrowTensor;

/** Wraps a stock tensor, and prints what it wrote to the array or else why that was refused. */
public final class Wrap {
    private Wrap() {
    }

    public static void main(String[] args) {
        Tensor_F32 stock = new Tensor_F32(args.length == 0 ? 1 : Integer.parseInt(args[0]));
        try {
            ArrowTensor view = ArrowTensor.wrap(stock);
            System.gc();
            view.setDouble(7, 0);
            System.out.println(stock.d[0]);
        } catch (IllegalStateException refusal) {
            System.out.println(refusal.getMessage());
        }
    }
}
