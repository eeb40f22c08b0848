package pyboof;

/** Prints a tensor's values as nested lists, leaving out the middle of a large one. */
final class Printer {
    private static final int MOST_ITEMS = 1000;
    private static final int EDGE = 3;

    private final ArrowTensor tensor;
    private final int[] coordinate;
    private final boolean abbreviate;
    private final StringBuilder text = new StringBuilder();
    private int printed;

    private Printer(ArrowTensor tensor) {
        this.tensor = tensor;
        this.coordinate = tensor.createCoor();
        this.abbreviate = tensor.size() > MOST_ITEMS;
    }

    static String values(ArrowTensor tensor) {
        if (tensor.size() == 0) {
            return "[]";
        }
        Printer printer = new Printer(tensor);
        printer.print(0);
        return printer.text.toString();
    }

    private void print(int axis) {
        if (axis == coordinate.length) {
            text.append(element());
            printed++;
            return;
        }
        int length = tensor.length(axis);
        text.append('[');
        for (int i = 0; i < length; i++) {
            text.append(i == 0 ? "" : ", ");
            if (printed >= MOST_ITEMS) {
                text.append("...");
                break;
            }
            if (abbreviate && i == EDGE && length > 2 * EDGE) {
                text.append("..., ");
                i = length - EDGE;
            }
            coordinate[axis] = i;
            print(axis + 1);
        }
        text.append(']');
    }

    private String element() {
        return switch (tensor.elementType()) {
            case FLOAT16, FLOAT32 -> Float.toString((float) tensor.getDouble(coordinate));
            case FLOAT64 -> Double.toString(tensor.getDouble(coordinate));
            case UINT64 -> Long.toUnsignedString(tensor.getLong(coordinate));
            case BOOL -> Boolean.toString(tensor.getLong(coordinate) != 0);
            default -> Long.toString(tensor.getLong(coordinate));
        };
    }
}
