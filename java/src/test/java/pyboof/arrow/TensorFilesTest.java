package pyboof.arrow;

import static java.nio.channels.FileChannel.MapMode.READ_ONLY;
import static java.nio.channels.FileChannel.MapMode.READ_WRITE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static pyboof.ElementType.FLOAT32;
import static pyboof.Samples.assertRefused;
import static pyboof.Samples.counting;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.ipc.ArrowFileReader;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import pyboof.ArrowTensor;
import pyboof.ElementType;
import pyboof.Samples;

class TensorFilesTest {
    private Path path;

    @BeforeEach
    void choosePath(@TempDir Path folder) {
        path = folder.resolve("tensor.arrow");
    }

    @ParameterizedTest
    @EnumSource(ElementType.class)
    void roundTrips(ElementType type) throws IOException {
        ArrowTensor whole = counting(type, 3, 5, 5000);
        for (ArrowTensor tensor : List.of(whole, whole.permute(1, 2, 0), whole.slice(0, 0, 0), counting(type, 3))) {
            TensorFiles.write(path, tensor);
            assertEquals(tensor, TensorFiles.read(path, null));
            assertEquals(tensor, TensorFiles.map(path, "x", READ_ONLY));
        }
    }

    @ParameterizedTest
    @EnumSource(ElementType.class)
    void goldenFilesStillOpen(ElementType type) throws IOException {
        for (String name : List.of("all-types.arrow", "from-java.arrow")) {
            ArrowTensor tensor = TensorFiles.read(Path.of("tests/golden", name), type.name().toLowerCase(Locale.ROOT));
            assertEquals(type, tensor.elementType());
            assertEquals(type == ElementType.BOOL ? 1 : 11, tensor.getLong(1, 1, 1));
        }
    }

    @Test
    void arrowJavasOwnReaderOpensIt() throws IOException {
        TensorFiles.write(path, Map.of("a", counting(FLOAT32, 3, 2), "b", counting(ElementType.INT8, 3)));
        BufferAllocator allocator = new RootAllocator();
        try (ArrowFileReader reader = new ArrowFileReader(Files.newByteChannel(path), allocator)) {
            reader.loadNextBatch();
            assertEquals(counting(FLOAT32, 3, 2), TensorVectors.toTensor(reader.getVectorSchemaRoot().getVector("a")));
        }
        TensorVectors.close(allocator);
        assertRefused(IOException.class, "Name one of", () -> TensorFiles.read(path, null));
    }

    @Test
    void mappedWritesReachTheFileAndOutliveItsReplacement() throws IOException {
        TensorFiles.write(path, counting(FLOAT32, 2, 3));
        ArrowTensor watcher = TensorFiles.map(path, null, READ_ONLY);
        TensorFiles.map(path, null, READ_WRITE).setDouble(-1, 1, 2);
        Samples.collect();
        assertEquals(-1, TensorFiles.read(path, null).getDouble(1, 2));
        TensorFiles.write(path, counting(FLOAT32, 1));
        assertEquals(-1, watcher.getDouble(1, 2));
        assertTrue(watcher.isReadOnly());
    }

    @Test
    void batchesAreCopiesThatOutliveTheFilesReplacement() throws IOException {
        ArrowTensor whole = counting(FLOAT32, 5, 3);
        TensorFiles.write(path, whole);
        assertEquals(List.of("x"), TensorFiles.columns(path));
        List<ArrowTensor> kept = new ArrayList<>();
        for (ArrowTensor batch : TensorFiles.batches(path, null, 3)) {
            kept.add(batch);
            TensorFiles.write(path, counting(FLOAT32, 1));
        }
        assertEquals(List.of(whole.slice(0, 0, 3), whole.slice(0, 3, 5)), kept);
        assertEquals(counting(FLOAT32, 1), TensorFiles.batches(path, null, Integer.MAX_VALUE).iterator().next());
        assertRefused(IllegalArgumentException.class, "rows is 0", () -> TensorFiles.batches(path, null, 0));
    }

    @Test
    void damageIsAnErrorThatNamesTheFile() throws IOException {
        TensorFiles.write(path, counting(FLOAT32, 2, 3));
        byte[] whole = Files.readAllBytes(path);
        for (int size = 0; size < whole.length; size += 7) {
            Files.write(path, Arrays.copyOf(whole, size));
            assertRefused(IOException.class, "tensor.arrow", () -> TensorFiles.read(path, null));
        }
        Random random = new Random(0);
        for (int round = 0; round < 3000; round++) {
            byte[] damaged = whole.clone();
            damaged[random.nextInt(whole.length)] = (byte) random.nextInt();
            Files.delete(path);
            Files.write(path, damaged);
            try {
                assertTrue(TensorFiles.read(path, null).size() <= 6);
            } catch (IOException error) {
                assertTrue(error.getMessage().contains("tensor.arrow"));
            }
        }
    }
}
