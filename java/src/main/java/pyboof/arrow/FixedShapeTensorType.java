package pyboof.arrow;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Objects;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.ExtensionTypeRegistry;
import org.apache.arrow.vector.types.pojo.FieldType;
import pyboof.internal.memory.Layout;

/**
 * Arrow's canonical {@code arrow.fixed_shape_tensor} type: each row is a tensor of one shape.
 *
 * <p>As the specification has it, the shape and the names are physical, and logical axis {@code i}
 * is physical axis {@code permutation[i]}. The element type is that of the field's child.
 */
public final class FixedShapeTensorType extends ArrowType.ExtensionType {
    static final String NAME = "arrow.fixed_shape_tensor";
    private static final ObjectMapper JSON = new ObjectMapper();

    private final int[] shape;
    private final int[] permutation;
    private final java.util.List<String> dimNames;
    private final int rowSize;

    /**
     * Creates a type with no permutation and no names.
     *
     * @param shape the shape of one row
     */
    public FixedShapeTensorType(int... shape) {
        this(shape, null, null);
    }

    /**
     * Creates a type.
     *
     * @param shape the physical shape of one row
     * @param permutation the physical axis of each logical one, or null for the same order
     * @param dimNames the name of each physical axis, or null
     */
    public FixedShapeTensorType(int[] shape, int[] permutation, java.util.List<String> dimNames) {
        Layout row = Layout.rowMajor(shape, 0);
        this.shape = row.shape();
        this.permutation = permutation == null ? identity(shape.length) : permutation.clone();
        this.dimNames = dimNames == null ? java.util.List.of() : java.util.List.copyOf(dimNames);
        if (row.size() > Integer.MAX_VALUE) {
            throw new IllegalArgumentException("a row of shape " + row + " has more elements than an Arrow list "
                    + "holds. Reshape the tensor to more and shorter rows.");
        }
        this.rowSize = (int) row.size();
        if (!Layout.isPermutation(this.permutation, shape.length)) {
            throw new IllegalArgumentException(
                    Arrays.toString(permutation) + " is not a permutation of the axes of shape " + row + ".");
        }
        if (!this.dimNames.isEmpty() && this.dimNames.size() != shape.length) {
            throw new IllegalArgumentException(dimNames + " does not name each axis of shape " + row + ".");
        }
    }

    /** Makes Arrow Java's readers give a {@link FixedShapeTensorVector} for columns of this type. */
    public static void register() {
        ExtensionTypeRegistry.register(new FixedShapeTensorType());
    }

    private static int[] identity(int rank) {
        return IntStream.range(0, rank).toArray();
    }

    /** {@return the physical shape of one row} */
    public int[] shape() {
        return shape.clone();
    }

    /** {@return the physical axis of each logical one} */
    public int[] permutation() {
        return permutation.clone();
    }

    /** {@return the names of the physical axes, or an empty list} */
    public java.util.List<String> dimNames() {
        return dimNames;
    }

    int rowSize() {
        return rowSize;
    }

    @Override
    public ArrowType storageType() {
        return new ArrowType.FixedSizeList(rowSize);
    }

    @Override
    public String extensionName() {
        return NAME;
    }

    @Override
    public boolean extensionEquals(ExtensionType other) {
        return other instanceof FixedShapeTensorType that && serialize().equals(that.serialize());
    }

    @Override
    public String serialize() {
        ObjectNode entries = JSON.createObjectNode();
        entries.set("shape", JSON.valueToTree(shape));
        if (!Arrays.equals(permutation, identity(shape.length))) {
            entries.set("permutation", JSON.valueToTree(permutation));
        }
        if (!dimNames.isEmpty()) {
            entries.set("dim_names", JSON.valueToTree(dimNames));
        }
        return entries.toString();
    }

    @Override
    public ArrowType deserialize(ArrowType storageType, String serializedData) {
        return parse(storageType, serializedData);
    }

    static FixedShapeTensorType parse(ArrowType storageType, String text) {
        JsonNode entries;
        try {
            entries = JSON.readTree(Objects.requireNonNullElse(text, ""));
        } catch (JsonProcessingException error) {
            throw new IllegalArgumentException("the tensor metadata is not JSON: " + text, error);
        }
        java.util.List<String> names = new ArrayList<>();
        entries.path("dim_names").forEach(name -> names.add(name.asText()));
        JsonNode order = entries.path("permutation");
        int[] axes = order.isContainerNode() && order.isEmpty() || !entries.hasNonNull("permutation")
                ? null : integers(order, text);
        FixedShapeTensorType type = new FixedShapeTensorType(integers(entries.path("shape"), text), axes, names);
        if (!type.storageType().equals(storageType)) {
            throw new IllegalArgumentException("the tensor metadata " + text + " does not fit " + storageType + ".");
        }
        return type;
    }

    private static int[] integers(JsonNode array, String text) {
        if (!array.isArray() || !IntStream.range(0, array.size()).allMatch(i -> array.get(i).isInt())) {
            throw new IllegalArgumentException("the tensor metadata has a malformed shape or permutation: " + text);
        }
        return IntStream.range(0, array.size()).map(i -> array.get(i).intValue()).toArray();
    }

    @Override
    public FieldVector getNewVector(String name, FieldType fieldType, BufferAllocator allocator) {
        return new FixedShapeTensorVector(name, fieldType, allocator);
    }
}
