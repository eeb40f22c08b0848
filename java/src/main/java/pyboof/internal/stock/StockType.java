package pyboof.internal.stock;

import deepboof.Tensor;
import deepboof.tensors.Tensor_F32;
import deepboof.tensors.Tensor_F64;
import deepboof.tensors.Tensor_S32;
import deepboof.tensors.Tensor_S64;
import deepboof.tensors.Tensor_U8;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import pyboof.ElementType;

/** DeepBoof's five tensor classes: the one place that spells out each primitive type. */
public enum StockType {
    F32(ElementType.FLOAT32, Tensor_F32.class, float.class),
    F64(ElementType.FLOAT64, Tensor_F64.class, double.class),
    S32(ElementType.INT32, Tensor_S32.class, int.class),
    S64(ElementType.INT64, Tensor_S64.class, long.class),
    U8(ElementType.UINT8, Tensor_U8.class, byte.class);

    private static final StockType[] ALL = values();

    public final ElementType element;
    final Class<?> tensorClass;
    public final Class<?> primitive;

    StockType(ElementType element, Class<?> tensorClass, Class<?> primitive) {
        this.element = element;
        this.tensorClass = tensorClass;
        this.primitive = primitive;
    }

    /** The type of a stock tensor or of its array, or null for anything else. */
    public static StockType of(Object object) {
        for (StockType type : ALL) {
            if (type.tensorClass.isInstance(object) || object.getClass().getComponentType() == type.primitive) {
                return type;
            }
        }
        return null;
    }

    Tensor<?> create() {
        return switch (this) {
            case F32 -> new Tensor_F32();
            case F64 -> new Tensor_F64();
            case S32 -> new Tensor_S32();
            case S64 -> new Tensor_S64();
            case U8 -> new Tensor_U8();
        };
    }

    Buffer typed(ByteBuffer bytes) {
        return switch (this) {
            case F32 -> bytes.asFloatBuffer();
            case F64 -> bytes.asDoubleBuffer();
            case S32 -> bytes.asIntBuffer();
            case S64 -> bytes.asLongBuffer();
            case U8 -> bytes;
        };
    }

    Buffer get(Buffer typed, int index, Object array, int start, int count) {
        return switch (this) {
            case F32 -> ((FloatBuffer) typed).get(index, (float[]) array, start, count);
            case F64 -> ((DoubleBuffer) typed).get(index, (double[]) array, start, count);
            case S32 -> ((IntBuffer) typed).get(index, (int[]) array, start, count);
            case S64 -> ((LongBuffer) typed).get(index, (long[]) array, start, count);
            case U8 -> ((ByteBuffer) typed).get(index, (byte[]) array, start, count);
        };
    }

    Buffer put(Buffer typed, int index, Object array, int start, int count) {
        return switch (this) {
            case F32 -> ((FloatBuffer) typed).put(index, (float[]) array, start, count);
            case F64 -> ((DoubleBuffer) typed).put(index, (double[]) array, start, count);
            case S32 -> ((IntBuffer) typed).put(index, (int[]) array, start, count);
            case S64 -> ((LongBuffer) typed).put(index, (long[]) array, start, count);
            case U8 -> ((ByteBuffer) typed).put(index, (byte[]) array, start, count);
        };
    }
}
