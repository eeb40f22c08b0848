package pyboof.internal.stock;

import deepboof.Tensor;

/** A stock tensor that Python hands to Java again and again, for as long as Java leaves it as made. */
public final class Header {
    private final Stock stock;
    private final Tensor<?> tensor;

    public Header(Stock stock) {
        this.stock = stock;
        this.tensor = stock.header();
    }

    public Tensor<?> tensor() {
        return tensor;
    }

    /** False once Java has reshaped the tensor or replaced its array. */
    public boolean isIntact() {
        return stock.describes(tensor);
    }
}
