package pyboof.internal.libraries;

import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.util.Arrays;
import java.util.Locale;
import java.util.Map;
import pyboof.ElementType;
import pyboof.internal.memory.Layout;

/** BoofCV's images of one gray image for each band, as (bands, height, width). */
final class Planar extends Kind {
    /**
     * Some of BoofCV's functions index every band's array from the Planar's own start, which holds only
     * where each band has an array to itself. Here they would read the first band in place of all the
     * others. A start that lies before any array makes them throw instead.
     */
    private static final int NO_COMMON_START = -(1 << 30);

    private final Field bands = field("bands");
    private final Field width = field("width");
    private final Field height = field("height");

    Planar(Class<?> type) throws NoSuchFieldException {
        super(type);
    }

    static boolean is(Class<?> type) {
        return (Image.PACKAGE + "Planar").equals(type.getName());
    }

    @Override
    Region read(Object planar) throws IllegalAccessException {
        Object[] images = (Object[]) bands.get(planar);
        if (images == null || images.length == 0 || Arrays.asList(images).contains(null)) {
            throw new IllegalArgumentException("the Planar has no bands, or one that is null. Set them all.");
        }
        Region[] each = Arrays.stream(images).map(Kind::regionOf).toArray(Region[]::new);
        int[] size = {height.getInt(planar), width.getInt(planar)};
        Layout first = each[0].layout();
        long step = each.length > 1 ? each[1].layout().offset() - first.offset() : 0;
        boolean isEven = true;
        for (int i = 0; i < each.length; i++) {
            Layout band = each[i].layout();
            if (!Arrays.equals(band.shape(), size) || each[i].type() != each[0].type()) {
                throw new IllegalArgumentException("the Planar's bands should be " + each[0].type() + " of shape "
                        + Arrays.toString(size) + ", but band " + i + " is " + each[i].type() + " of shape " + band
                        + ". Correct its fields.");
            }
            isEven &= each[i].array() == each[0].array() && Arrays.equals(band.strides(), first.strides())
                    && band.offset() == first.offset() + i * step;
        }
        Layout all = new Layout(
                new int[] {each.length, size[0], size[1]}, new long[] {step, first.strides()[0], 1}, first.offset());
        return isEven ? new Region(each[0].array(), each[0].type(), all, false) : null;
    }

    @Override
    Object make(Region region) throws ReflectiveOperationException {
        region.requireRank(type, 3, "(bands, height, width)");
        Class<?> gray = Class.forName(Image.PACKAGE + "Gray" + suffixOf(region.type()), true, type.getClassLoader());
        Object planar = type.getConstructor(Class.class, int.class).newInstance(gray, region.length(0));
        for (int i = 0; i < region.length(0); i++) {
            Region plane = new Region(region.array(), region.type(), region.layout().select(0, i), region.readOnly());
            Object band = view(gray, plane);
            Array.set(bands.get(planar), i, band);
            field("stride").setInt(planar, field("stride").getInt(band));
        }
        width.setInt(planar, region.length(2));
        height.setInt(planar, region.length(1));
        field("startIndex").setInt(planar, region.length(0) > 1 ? NO_COMMON_START : (int) region.layout().offset());
        field("subImage").setBoolean(planar, true);
        return planar;
    }

    private String suffixOf(ElementType element) {
        return Image.SUFFIXES.entrySet().stream().filter(entry -> entry.getValue() == element).map(Map.Entry::getKey)
                .findAny().orElseThrow(() -> Region.refusal(type, "BoofCV has no image of "
                        + element.name().toLowerCase(Locale.ROOT) + ". Cast with x.to(\"float32\")."));
    }
}
