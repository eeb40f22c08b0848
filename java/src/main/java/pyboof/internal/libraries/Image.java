package pyboof.internal.libraries;

import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.util.Map;
import pyboof.ElementType;
import pyboof.internal.memory.Layout;

/** BoofCV's gray images, as (height, width), and its interleaved ones, as (height, width, bands). */
final class Image extends Kind {
    static final String PACKAGE = "boofcv.struct.image.";
    static final Map<String, ElementType> SUFFIXES = Map.of(
            "U8", ElementType.UINT8, "S8", ElementType.INT8, "U16", ElementType.UINT16, "S16", ElementType.INT16,
            "S32", ElementType.INT32, "S64", ElementType.INT64, "F32", ElementType.FLOAT32, "F64", ElementType.FLOAT64);

    private final Field data = field("data");
    private final Field start = field("startIndex");
    private final Field stride = field("stride");
    private final Field width = field("width");
    private final Field height = field("height");
    private final Field isSubimage = field("subImage");
    /** Null in a gray image. */
    private final Field bands;
    private final Constructor<?> constructor;
    private final ElementType element;

    Image(Class<?> type) throws ReflectiveOperationException {
        super(type);
        boolean isGray = type.getSimpleName().startsWith("Gray");
        bands = isGray ? null : field("numBands");
        constructor = isGray ? type.getConstructor() : type.getConstructor(int.class, int.class, int.class);
        element = SUFFIXES.get(suffix(type));
    }

    static boolean is(Class<?> type) {
        return type.getName().startsWith(PACKAGE) && SUFFIXES.containsKey(suffix(type));
    }

    private static String suffix(Class<?> type) {
        return type.getSimpleName().replaceFirst("^(Gray|Interleaved)", "");
    }

    @Override
    Region read(Object image) throws IllegalAccessException {
        int depth = bands == null ? 1 : bands.getInt(image);
        int[] shape = {height.getInt(image), width.getInt(image), depth};
        long step = stride.getInt(image);
        if (shape[0] > 1 && step < (long) shape[1] * depth) {
            throw new IllegalArgumentException("the image's stride is " + step + ", but each of its rows has "
                    + (long) shape[1] * depth + " elements. Correct its fields.");
        }
        Layout layout = bands == null
                ? new Layout(new int[] {shape[0], shape[1]}, new long[] {step, 1}, start.getInt(image))
                : new Layout(shape, new long[] {step, depth, 1}, start.getInt(image));
        return new Region(data.get(image), element, layout, false);
    }

    @Override
    Object make(Region region) throws ReflectiveOperationException {
        region.require(type, element, data.getType());
        region.requireRank(type, bands == null ? 2 : 3, bands == null ? "(height, width)" : "(height, width, bands)");
        int depth = bands == null ? 1 : region.length(2);
        long row = (long) region.length(1) * depth;
        long step = region.steps(0, row) ? row : region.layout().strides()[0];
        if (bands != null && !region.steps(2, 1) && region.steps(2, -1)) {
            throw Region.refusal(type, "this view has its bands in reverse, as one of a BGR image has. Pass its "
                    + "[..., ::-1] to share them in the stored order, or its copy().");
        }
        if (step < row || !region.steps(1, depth) || bands != null && !region.steps(2, 1)) {
            throw Region.refusal(type, "its rows must run forwards, each in one piece, and those of this view do not. "
                    + "Pass its copy(), and use copy_from() to bring results back.");
        }
        Object image = bands == null ? constructor.newInstance() : constructor.newInstance(0, 0, depth);
        data.set(image, region.array());
        start.setInt(image, (int) region.layout().offset());
        stride.setInt(image, (int) step);
        width.setInt(image, region.length(1));
        height.setInt(image, region.length(0));
        // As a subimage it throws when BoofCV reshapes it, rather than move to a new array in silence.
        isSubimage.setBoolean(image, true);
        return image;
    }
}
