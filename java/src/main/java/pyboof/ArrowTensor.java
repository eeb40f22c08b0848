package pyboof;

import deepboof.ITensor;
import deepboof.Tensor;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.Arrays;
import java.util.Objects;
import pyboof.internal.memory.Layout;
import pyboof.internal.memory.Memory;
import pyboof.internal.memory.View;
import pyboof.internal.pins.Pins;
import pyboof.internal.stock.Stock;

/**
 * A row-major or strided tensor at a fixed address, which Python and Arrow can share.
 *
 * <p>There is no {@code close}. The memory lives for as long as any tensor, view or buffer of it is
 * reachable, so no thread can touch it once freed. Shape and type never change. Like an array's,
 * the elements are not synchronized.
 *
 * <pre>{@code
 * ArrowTensor image = ArrowTensor.allocate(ElementType.FLOAT32, 3, 32, 32);
 * image.setDouble(0.5, 2, 0, 0);
 * FloatBuffer blue = image.select(0, 2).floatBuffer();
 * }</pre>
 */
public final class ArrowTensor implements ITensor {
    private static final int HASHED_ELEMENTS = 64;

    // pyboof.internal.access.Tensors reaches this field and the constructor by name.
    private final View view;
    // Copies of the view's fields, which save element access a load each.
    private final Layout layout;
    private final ElementType type;
    private final int width;
    private final ByteBuffer sole;
    private final boolean isJavaArray;

    private ArrowTensor(View view) {
        this.view = view;
        this.layout = view.layout();
        this.type = view.type();
        this.width = type.byteSize();
        this.sole = view.memory().sole();
        this.isJavaArray = view.memory().javaArray() != null;
    }

    /**
     * Allocates a tensor of zeros. It may exceed 2 GiB and 2<sup>31</sup> elements.
     *
     * @param type the element type
     * @param shape the length of each axis; none gives a tensor of one element
     * @return the new tensor
     */
    public static ArrowTensor allocate(ElementType type, int... shape) {
        Objects.requireNonNull(type, "the element type is null");
        return new ArrowTensor(View.allocate(type, shape));
    }

    /**
     * Views a stock tensor's own array, and never copies it. The array is pinned until the last view or buffer
     * of it is collected. A {@code reshape} that gives the stock tensor a larger array leaves the view on the old.
     *
     * <p>This needs a JVM that is known to keep pins, and either {@code net.java.dev.jna:jna} or Python in the
     * process.
     *
     * @param stock a Tensor_F32, _F64, _S32, _S64 or _U8
     * @return a view of the same memory
     * @throws IllegalStateException if the array cannot be pinned here, or too many small arrays are
     */
    public static ArrowTensor wrap(Tensor<?> stock) {
        return new ArrowTensor(Pins.share(Objects.requireNonNull(stock, "the stock tensor is null")));
    }

    /**
     * Views a direct buffer from its position on, and keeps it reachable. The tensor is read-only if the buffer is.
     *
     * @param direct a direct buffer with enough bytes remaining. For elements of several bytes, it is in native
     *     order and its position is aligned to their size.
     * @param type the element type
     * @param shape the length of each axis
     * @return a view of the same memory
     */
    public static ArrowTensor wrap(ByteBuffer direct, ElementType type, int... shape) {
        Objects.requireNonNull(type, "the element type is null");
        Layout layout = Layout.rowMajor(shape, 0);
        Memory memory = Memory.of(direct, layout.size(), type.byteSize());
        return new ArrowTensor(new View(memory, type, layout, direct.isReadOnly()));
    }

    /** {@return a copy of the shape} */
    @Override
    public int[] getShape() {
        return layout.shape().clone();
    }

    @Override
    public boolean isShape(int... shape) {
        return Arrays.equals(layout.shape(), shape);
    }

    @Override
    public int length(int dimension) {
        return layout.shape()[layout.axis(dimension)];
    }

    @Override
    public int[] createCoor() {
        return new int[getDimension()];
    }

    @Override
    public int getDimension() {
        return layout.shape().length;
    }

    /** {@return the primitive class of the elements' width; see {@link #elementType} for their meaning} */
    @Override
    public Class<?> getDataType() {
        return type.primitive();
    }

    /** {@return the element type} */
    public ElementType elementType() {
        return type;
    }

    /** {@return the number of elements} */
    public long size() {
        return layout.size();
    }

    /** {@return whether writes are refused} */
    public boolean isReadOnly() {
        return view.readOnly();
    }

    /** {@return whether the elements are adjacent and in row-major order} */
    public boolean isContiguous() {
        return layout.isContiguous();
    }

    /**
     * Reads one element. Unsigned types are never negative, and bool gives 0 or 1.
     *
     * @param coordinate one position for each axis
     * @return the nearest double
     * @throws IndexOutOfBoundsException if the coordinate is partial or out of range
     */
    public double getDouble(int... coordinate) {
        long at = layout.position(coordinate) * width;
        fence();
        double value = Elements.readDouble(type, window(at), index(at));
        fence();
        return value;
    }

    /**
     * Reads one element. A float is truncated; UINT64 gives its 64 bits, as {@link
     * Long#toUnsignedString(long)} takes them.
     *
     * @param coordinate one position for each axis
     * @return the value
     * @throws ArithmeticException for a float that no long can hold
     */
    public long getLong(int... coordinate) {
        long at = layout.position(coordinate) * width;
        fence();
        long value = Elements.readLong(type, window(at), index(at));
        fence();
        return value;
    }

    /**
     * Writes one element. A float type rounds to its nearest value.
     *
     * @param value the value
     * @param coordinate one position for each axis
     * @throws IllegalArgumentException if the value is out of the type's range, or a fraction for
     *     an integer type
     * @throws UnsupportedOperationException if the tensor is read-only
     */
    public void setDouble(double value, int... coordinate) {
        requireWritable();
        long at = layout.position(coordinate) * width;
        fence();
        Elements.writeDouble(type, window(at), index(at), value);
        fence();
    }

    /**
     * Writes one element, with the checks of {@link #setDouble}. UINT64 takes the 64 bits as unsigned.
     *
     * @param value the value
     * @param coordinate one position for each axis
     */
    public void setLong(long value, int... coordinate) {
        requireWritable();
        long at = layout.position(coordinate) * width;
        fence();
        Elements.writeLong(type, window(at), index(at), value);
        fence();
    }

    /**
     * The JIT compiler takes it that a direct buffer is never a Java array, and would reorder their reads and
     * writes. It moves none across a fence.
     */
    private void fence() {
        if (isJavaArray) {
            VarHandle.acquireFence();
        }
    }

    private ByteBuffer window(long at) {
        return sole != null ? sole : view.memory().window(at);
    }

    private int index(long at) {
        return sole != null ? (int) at : view.memory().index(at);
    }

    private void requireWritable() {
        if (view.readOnly()) {
            throw new UnsupportedOperationException("this tensor is read-only. Write to its copy().");
        }
    }

    /**
     * Views a range of one axis.
     *
     * @param axis the axis; a negative one counts from the end
     * @param from the first position
     * @param to the position after the last
     * @return a view of the same memory
     */
    public ArrowTensor slice(int axis, int from, int to) {
        return slice(axis, from, to, 1);
    }

    /**
     * Views every {@code step}th position in a range of one axis.
     *
     * @param axis the axis; a negative one counts from the end
     * @param from the first position
     * @param to the end of the range, exclusive
     * @param step 1 or more
     * @return a view of the same memory
     */
    public ArrowTensor slice(int axis, int from, int to, int step) {
        return with(layout.slice(axis, from, to, step));
    }

    /**
     * Views one position of an axis, dropping that axis.
     *
     * @param axis the axis; a negative one counts from the end
     * @param index the position
     * @return a view of the same memory
     */
    public ArrowTensor select(int axis, int index) {
        return with(layout.select(axis, index));
    }

    /**
     * Reorders the axes.
     *
     * @param axes for each axis of the result, the axis of this tensor that it is
     * @return a view of the same memory
     */
    public ArrowTensor permute(int... axes) {
        return with(layout.permute(axes));
    }

    /**
     * Views a contiguous tensor in another shape.
     *
     * @param shape the new lengths, of which one may be -1 to be inferred
     * @return a view of the same memory
     * @throws IllegalStateException if this tensor is strided
     */
    public ArrowTensor reshape(int... shape) {
        return with(layout.reshape(shape));
    }

    /** {@return a view of the same memory that refuses writes} */
    public ArrowTensor asReadOnly() {
        return new ArrowTensor(new View(view.memory(), type, layout, true));
    }

    private ArrowTensor with(Layout other) {
        return new ArrowTensor(view.with(other));
    }

    /** {@return a contiguous, writable copy} */
    public ArrowTensor copy() {
        return new ArrowTensor(view.copy());
    }

    /**
     * Copies every element into a stock tensor, casting as {@link #copyFrom(ArrowTensor)} does.
     *
     * @param target a stock tensor of the same shape
     */
    public void copyTo(Tensor<?> target) {
        Copies.toStock(view, Stock.of(target));
    }

    /**
     * Copies every element into another tensor, as its {@link #copyFrom(ArrowTensor)} does.
     *
     * @param target a tensor of the same shape
     */
    public void copyTo(ArrowTensor target) {
        target.copyFrom(this);
    }

    /**
     * Copies every element from a stock tensor, casting as {@link #copyFrom(ArrowTensor)} does.
     *
     * @param source a stock tensor of the same shape
     */
    public void copyFrom(Tensor<?> source) {
        requireWritable();
        Copies.fromStock(Stock.of(source), view);
    }

    /**
     * Copies every element from another tensor, which may overlap this one.
     *
     * <p>Elements of another type are cast as by NumPy's {@code astype}: fractions are truncated, integers wrap
     * around, floats overflow to infinity, and whatever is not zero is true.
     *
     * @param source a tensor of the same shape
     */
    public void copyFrom(ArrowTensor source) {
        requireWritable();
        Copies.between(source.view, view);
    }

    /**
     * Views the bytes of a contiguous tensor of any type. The buffer is in native order, is
     * read-only if the tensor is, and keeps the memory alive. The typed buffers are alike.
     *
     * @return a new buffer on the same memory
     * @throws IllegalStateException if the tensor is strided, or too large for one buffer
     */
    public ByteBuffer byteBuffer() {
        if (!isContiguous()) {
            throw new IllegalStateException("a strided view has no buffer. Take a contiguous part, or its copy().");
        }
        if (view.byteSize() > view.memory().available(view.byteOffset())) {
            throw new IllegalStateException("the " + view.byteSize() + " bytes of shape " + layout
                    + " do not lie in one buffer. Take buffers of its rows, with select(0, row).");
        }
        ByteBuffer bytes = view.memory().slice(view.byteOffset(), (int) view.byteSize());
        return isReadOnly() ? bytes.asReadOnlyBuffer().order(ByteOrder.nativeOrder()) : bytes;
    }

    /** {@return the elements of an INT16, UINT16 or FLOAT16 tensor, as in {@link #byteBuffer}} */
    public ShortBuffer shortBuffer() {
        return bytesOf(short.class).asShortBuffer();
    }

    /** {@return the elements of an INT32 or UINT32 tensor, as in {@link #byteBuffer}} */
    public IntBuffer intBuffer() {
        return bytesOf(int.class).asIntBuffer();
    }

    /** {@return the elements of an INT64 or UINT64 tensor, as in {@link #byteBuffer}} */
    public LongBuffer longBuffer() {
        return bytesOf(long.class).asLongBuffer();
    }

    /** {@return the elements of a FLOAT32 tensor, as in {@link #byteBuffer}} */
    public FloatBuffer floatBuffer() {
        return bytesOf(float.class).asFloatBuffer();
    }

    /** {@return the elements of a FLOAT64 tensor, as in {@link #byteBuffer}} */
    public DoubleBuffer doubleBuffer() {
        return bytesOf(double.class).asDoubleBuffer();
    }

    private ByteBuffer bytesOf(Class<?> primitive) {
        if (type.primitive() != primitive) {
            throw new IllegalStateException("this tensor holds " + type + ", which has no " + primitive
                    + " buffer. Use " + (width == 1 ? byte.class : type.primitive()) + "Buffer().");
        }
        return byteBuffer();
    }

    /** Tensors are equal if their types, shapes and values are. NaN equals NaN, and 0.0 equals -0.0. */
    @Override
    public boolean equals(Object other) {
        if (!(other instanceof ArrowTensor that) || type != that.type || !that.isShape(layout.shape())) {
            return false;
        }
        int[] coordinate = createCoor();
        for (long left = size(); left > 0; left--) {
            if (identity(coordinate) != that.identity(coordinate)) {
                return false;
            }
            layout.advance(coordinate, coordinate.length);
        }
        return true;
    }

    /** Hashes the type, the shape and the leading values, so a write can change it. */
    @Override
    public int hashCode() {
        int hash = 31 * type.ordinal() + Arrays.hashCode(layout.shape());
        int[] coordinate = createCoor();
        for (long left = Math.min(size(), HASHED_ELEMENTS); left > 0; left--) {
            hash = 31 * hash + Long.hashCode(identity(coordinate));
            layout.advance(coordinate, coordinate.length);
        }
        return hash;
    }

    private long identity(int[] coordinate) {
        // Adding zero turns -0.0 into 0.0.
        return type.isFloat() ? Double.doubleToLongBits(getDouble(coordinate) + 0.0) : getLong(coordinate);
    }

    @Override
    public String toString() {
        return "ArrowTensor(" + Printer.values(this) + ", shape=" + layout + ", type=" + type.label()
                + (isReadOnly() ? ", read-only)" : ")");
    }
}
