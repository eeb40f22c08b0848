package pyboof.arrow;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.ArrowType.ExtensionType;
import org.apache.arrow.vector.types.pojo.Field;

/** Which columns of a file hold tensors, and which of them a caller means. */
final class ColumnChoice {
    private static final Pattern UNNAMED_INDEX = Pattern.compile("__index_level_\\d+__|__null_dask_index__");
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final int MOST_DESCRIBED = 10;

    private final List<Field> fields;
    /** The positions of the fields that can be read, a pandas index included. */
    private final List<Integer> readable;
    /** The same without a pandas index, which is read only by its name. */
    private final List<Integer> listed;

    ColumnChoice(IpcSchema schema) {
        fields = schema.fields();
        readable = keep(IntStream.range(0, fields.size()).boxed().toList(), FileColumn::holdsTensors);
        Set<String> index = pandasIndex(schema.metadata().getOrDefault("pandas", ""));
        listed = keep(readable,
                field -> !index.contains(field.getName()) && !UNNAMED_INDEX.matcher(field.getName()).matches());
    }

    private static Set<String> pandasIndex(String metadata) {
        Set<String> names = new HashSet<>();
        try {
            JSON.readTree(metadata).path("index_columns").forEach(entry -> names.add(entry.textValue()));
            return names;
        } catch (JsonProcessingException notFromPandas) {
            return Set.of();
        }
    }

    private List<Integer> keep(List<Integer> positions, Predicate<Field> test) {
        return positions.stream().filter(position -> test.test(fields.get(position))).toList();
    }

    List<String> names() {
        return listed.stream().map(position -> fields.get(position).getName()).toList();
    }

    /** The position of the column with this name or, for null, of the only tensor column. */
    int position(String name) {
        List<Integer> found = name == null ? unnamed() : keep(readable, field -> name.equals(field.getName()));
        if (found.size() == 1) {
            return found.get(0);
        }
        List<Field> meant = fields.stream().filter(field -> name == null ? !FileColumn.holdsTensors(field)
                : name.equals(field.getName())).toList();
        if (found.isEmpty() && !meant.isEmpty()) {
            throw new IllegalArgumentException("Java cannot make a tensor of "
                    + meant.stream().limit(MOST_DESCRIBED).map(ColumnChoice::describe).collect(Collectors.joining(", "))
                    + ". It needs numbers or bools: bare, in lists or as " + FixedShapeTensorType.NAME + ". "
                    + "Read times and text with Arrow Java. For other forms of numbers: " + IpcReader.CONVERT);
        }
        throw new IllegalArgumentException("it has " + found.size() + " tensor columns"
                + (name == null ? "" : " called " + name) + ". Name one of " + names() + ".");
    }

    /** Lists may well be ragged, so they do not compete with a column whose type gives its rows a shape. */
    private List<Integer> unnamed() {
        List<Integer> fixed = keep(listed, field -> !FileColumn.hasVariableLists(field));
        return fixed.size() == 1 ? fixed : listed;
    }

    private static String describe(Field field) {
        String extension = field.getMetadata().get(ExtensionType.EXTENSION_METADATA_KEY_NAME);
        return extension == null ? field.toString() : field.getName() + ": " + extension;
    }
}
