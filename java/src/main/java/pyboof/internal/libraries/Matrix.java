package pyboof.internal.libraries;

import java.lang.reflect.Field;
import pyboof.internal.memory.Layout;

/** EJML's dense, real, row-major matrices. */
final class Matrix extends Kind {
    private final Field data = field("data");
    private final Field rows = field("numRows");
    private final Field columns = field("numCols");

    Matrix(Class<?> type) throws NoSuchFieldException {
        super(type);
    }

    static boolean is(Class<?> type) {
        return type.getName().matches("org\\.ejml\\.data\\.[DFB]MatrixRMaj");
    }

    @Override
    Region read(Object matrix) throws IllegalAccessException {
        Layout layout = Layout.rowMajor(new int[] {rows.getInt(matrix), columns.getInt(matrix)}, 0);
        return new Region(data.get(matrix), ARRAYS.get(data.getType()), layout, false);
    }

    @Override
    Object make(Region region) throws ReflectiveOperationException {
        region.require(type, ARRAYS.get(data.getType()), data.getType());
        region.requireRank(type, 2, "(rows, columns)");
        region.requireWholeArray(type);
        Object matrix = type.getConstructor(int.class, int.class).newInstance(0, 0);
        data.set(matrix, region.array());
        rows.setInt(matrix, region.length(0));
        columns.setInt(matrix, region.length(1));
        return matrix;
    }
}
