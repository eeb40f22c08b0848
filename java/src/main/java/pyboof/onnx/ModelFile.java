package pyboof.onnx;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/** Reads a model, and puts the weights from its side files inside it. pyboof/nn/_onnx/files.py does the same. */
final class ModelFile {
    private static final int MOST_BYTES = Integer.MAX_VALUE - 8;
    private static final int MOST_DEPTH = 100;
    /** For each kind of message in onnx.proto, the fields that can lead to a tensor, and their kinds. */
    private static final Map<String, Map<Integer, String>> INSIDE = Map.of(
            "model", Map.of(7, "graph", 25, "function"),
            "function", Map.of(7, "node", 11, "attribute"),
            "graph", Map.of(1, "node", 5, "tensor", 15, "sparse"),
            "node", Map.of(5, "attribute"),
            "attribute", Map.of(4, "word", 5, "tensor", 6, "graph", 9, "text", 10, "tensor", 11, "graph", 22, "sparse"),
            "sparse", Map.of(1, "tensor", 2, "tensor"),
            "tensor", Map.of(6, "text"));
    private static final Set<String> TEXT_ATTRIBUTES = Set.of("default_string", "value_string", "delimiter");
    private static final Set<String> READ_CHARACTERS = Set.of("Tokenizer", "StringNormalizer", "RegexFullMatch");
    private static final int OPERATOR = 4;
    private static final int RAW_DATA = 9;
    private static final int EXTERNAL_DATA = 13;
    private static final int DATA_LOCATION = 14;

    final String name;
    /** The whole model, which may still lie in the user's file. */
    Message content;
    /** Null, unless the weights are too large to go inside the model and have stayed in side files there. */
    Path sideFolder;
    /** Whether some operator looks at single characters, so that {@link Text#respelled} cannot help it. */
    boolean readsCharacters;

    private final Path folder;
    private final Map<String, ByteBuffer> sideFiles = new HashMap<>();

    private ModelFile(String name, ByteBuffer bytes, Path folder) throws IOException {
        this.name = name;
        this.folder = folder;
        content = new Message(bytes);
        readsCharacters = isOrt();
        try {
            Fields whole = isOrt() ? null : completed(content, "model", 0);
            if (sideFolder != null || whole != null && whole.size() > MOST_BYTES) {
                leaveWeightsOutside();
            } else if (whole != null) {
                content = whole.joined();
            }
        } catch (UncheckedIOException error) {
            throw error.getCause();
        } catch (Message.Damage | NumberFormatException damage) {
            throw damaged("");
        } finally {
            sideFiles.clear();
        }
    }

    static ModelFile of(byte[] bytes) throws IOException {
        return new ModelFile("a model of " + bytes.length + " bytes", ByteBuffer.wrap(bytes), null);
    }

    static ModelFile read(Path file) throws IOException {
        if (!Files.isRegularFile(file)) {
            throw new NoSuchFileException(file.toString(), null, "there is no such file. Give an ONNX model's path.");
        }
        if (Files.size(file) > MOST_BYTES) {
            throw new IOException(file + " has " + Files.size(file) + " bytes, and a model's file has at most 2 GiB.");
        }
        return new ModelFile(file.toString(), bytesOf(file), file.toAbsolutePath().normalize().getParent());
    }

    private static ByteBuffer bytesOf(Path file) throws IOException {
        if (Files.size(file) <= Fields.MOST_HEAP_BYTES || file.getFileSystem() != FileSystems.getDefault()) {
            return ByteBuffer.wrap(Files.readAllBytes(file));
        }
        try (FileChannel channel = FileChannel.open(file)) {
            return channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size());
        }
    }

    /** Whether it is in onnxruntime's own format, which cannot be edited. */
    boolean isOrt() {
        ByteBuffer bytes = content.bytes();
        return bytes.limit() >= 8 && bytes.slice(4, 4).equals(StandardCharsets.US_ASCII.encode("ORTM"));
    }

    IOException damaged(String details) {
        return new IOException(name + " is damaged, or is not an ONNX model. " + details);
    }

    private void leaveWeightsOutside() throws IOException {
        if (folder.getFileSystem() != FileSystems.getDefault() || !Text.crossesAsItIs(folder.toString())) {
            throw new IOException(name + " has over 2 GiB of weights, which onnxruntime has to read by itself. Move it "
                    + "to a folder on a disk, with a plain name.");
        }
        sideFolder = folder;
        readsCharacters = true; // Its text has not been respelled.
    }

    /** With its weights inside it, and its text as onnxruntime's Java API spells it. Null if that changes nothing. */
    private Fields completed(Message message, String kind, int depth) {
        if (depth > MOST_DEPTH) {
            throw new Message.Damage();
        }
        readsCharacters |= "node".equals(kind) && READ_CHARACTERS.contains(message.text(OPERATOR));
        if ("tensor".equals(kind) && message.integer(DATA_LOCATION) == 1) {
            Fields rest = message.edited((number, entry) -> number == EXTERNAL_DATA ? new Fields() : null);
            Fields weights = weightsOf(message);
            return rest.integer(DATA_LOCATION, 0).message(RAW_DATA, weights);
        }
        return message.edited((number, inner) -> {
            Fields changed = switch (INSIDE.get(kind).getOrDefault(number, "other")) {
                case "other" -> null;
                case "text" -> Text.respelled(inner);
                case "word" -> TEXT_ATTRIBUTES.contains(message.text(1)) ? Text.respelled(inner) : null;
                default -> completed(inner, INSIDE.get(kind).get(number), depth + 1);
            };
            return changed == null ? null : new Fields().message(number, changed);
        });
    }

    private Fields weightsOf(Message tensor) {
        Map<String, String> place = new HashMap<>();
        tensor.all(EXTERNAL_DATA).forEach(entry -> place.put(entry.text(1), entry.text(2)));
        String location = place.getOrDefault("location", "");
        try {
            ByteBuffer whole = sideFile(location);
            if (whole == null) {
                return new Fields();
            }
            long offset = Long.parseLong(place.getOrDefault("offset", "0"));
            long length = place.containsKey("length") ? Long.parseLong(place.get("length")) : whole.limit() - offset;
            if (offset < 0 || length < 0 || length > whole.limit() - offset) {
                throw new IOException("It has only " + whole.limit() + " bytes.");
            }
            return new Fields().raw(whole.slice((int) offset, (int) length));
        } catch (IOException | InvalidPathException error) {
            throw new UncheckedIOException(new IOException("the side file of weights of " + name + " is missing or "
                    + "damaged. Keep " + location + " beside the model, and load that by its path. " + error, error));
        }
    }

    /** Null if it is too large to go inside a model. */
    private ByteBuffer sideFile(String location) throws IOException {
        if (!sideFiles.containsKey(location)) {
            if (folder == null || !folder.resolve(location).normalize().startsWith(folder)) {
                throw new IOException("It is not in the model's folder.");
            }
            boolean fits = Files.size(folder.resolve(location)) <= MOST_BYTES;
            sideFolder = fits ? sideFolder : folder;
            sideFiles.put(location, fits ? bytesOf(folder.resolve(location)) : null);
        }
        return sideFiles.get(location);
    }
}
