package pyboof.arrow;

import java.util.List;
import org.apache.arrow.vector.ExtensionTypeVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.ValueVector;
import org.apache.arrow.vector.complex.DenseUnionVector;
import org.apache.arrow.vector.complex.UnionVector;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;

/** Checks that vectors are laid out as the fields that Python is told of. Those of Arrow Java's unions may not be. */
final class Layouts {
    private final String column;
    private final DictionaryProvider dictionaries;

    private Layouts(String column, DictionaryProvider dictionaries) {
        this.column = column;
        this.dictionaries = dictionaries;
    }

    static void require(List<Field> fields, List<FieldVector> vectors, DictionaryProvider dictionaries) {
        for (int i = 0; i < fields.size(); i++) {
            new Layouts(fields.get(i).getName(), dictionaries).require(fields.get(i), vectors.get(i));
        }
    }

    private void require(Field field, FieldVector vector) {
        DictionaryEncoding encoding = field.getDictionary();
        if (encoding != null && !encoding.getIndexType().equals(vector.getField().getType())) {
            throw refusal("declares indices of " + encoding.getIndexType() + ", but has " + vector.getField().getType()
                    + ". Give its DictionaryEncoding the vector's type.");
        }
        requireStored(field, encoding == null ? vector : dictionaries.lookup(encoding.getId()).getVector());
    }

    private void requireStored(Field field, FieldVector vector) {
        ValueVector storage = vector instanceof ExtensionTypeVector<?> typed ? typed.getUnderlyingVector() : vector;
        if (storage instanceof UnionVector) {
            throw refusal("has a sparse union, as a writer makes of mixed types. Arrow Java does not say which type "
                    + "codes it holds. Write one type, or use a struct or a dense union.");
        }
        List<FieldVector> children = vector.getChildrenFromFields();
        ArrowType type = storedType(field);
        boolean isSame = storage instanceof DenseUnionVector ? type instanceof ArrowType.Union
                : type.equals(storedType(vector.getField()));
        if (!isSame || children.size() != field.getChildren().size()) {
            throw refusal("declares " + field + ", but has " + vector.getField().getType() + " with " + children.size()
                    + " children. Declare every child in full, and make the vectors from that schema.");
        }
        for (int i = 0; i < children.size(); i++) {
            if (storage instanceof DenseUnionVector union && union.getVectorByType(code(type, i)) != children.get(i)) {
                throw refusal("has a dense union whose children are not in the order of their type codes, so Arrow "
                        + "Java misreports them. Make them in that order.");
            }
            require(field.getChildren().get(i), children.get(i));
        }
    }

    static ArrowType storedType(Field field) {
        return field.getType() instanceof ArrowType.ExtensionType typed ? typed.storageType() : field.getType();
    }

    private static byte code(ArrowType union, int child) {
        int[] codes = ((ArrowType.Union) union).getTypeIds();
        return (byte) (codes == null ? child : codes[child]);
    }

    private IllegalArgumentException refusal(String fault) {
        return new IllegalArgumentException("column " + column + " " + fault);
    }
}
