package pyboof.arrow;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static pyboof.ElementType.FLOAT32;
import static pyboof.Samples.assertRefused;
import static pyboof.Samples.counting;

import deepboof.tensors.Tensor_F32;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.IntBuffer;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowStreamReader;
import org.apache.arrow.vector.ipc.ArrowStreamWriter;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import pyboof.ArrowTensor;
import pyboof.ElementType;
import pyboof.Samples;

class TensorVectorsTest {
    private final BufferAllocator allocator = new RootAllocator();

    @AfterEach
    void closesWithNoLeak() {
        TensorVectors.close(allocator);
    }

    @ParameterizedTest
    @EnumSource(ElementType.class)
    void slicesKeepTheirOffsetsAndShare(ElementType type) {
        for (int[] shape : new int[][] {{6}, {6, 2, 3}, {6, 0}}) {
            ArrowTensor whole = counting(type, shape);
            FieldVector vector = TensorVectors.toVector("x", whole.slice(0, 1, 6), allocator);
            try (VectorSchemaRoot root = VectorSchemaRoot.of(vector); VectorSchemaRoot part = root.slice(2, 2)) {
                ArrowTensor back = TensorVectors.toTensor(part.getVector("x"));
                assertEquals(whole.slice(0, 3, 5), back);
                if (back.size() > 0) {
                    back.setLong(1, back.createCoor());
                    assertEquals(1, whole.select(0, 3).reshape(-1).getLong(0));
                }
            }
        }
    }

    @Test
    void aBufferOutlivesItsVectorAndHoldsTheAllocatorOpen() {
        IntBuffer[] kept = new IntBuffer[1];
        try (IntVector vector = new IntVector("x", allocator)) {
            vector.setSafe(0, 1);
            vector.setValueCount(1);
            kept[0] = TensorVectors.toTensor(vector).intBuffer();
            vector.set(0, 7);
        }
        Samples.collect();
        assertRefused(IllegalStateException.class, "still uses", () -> TensorVectors.close(allocator));
        assertEquals(7, kept[0].get(0));
        kept[0] = null;
    }

    @Test
    void theExtensionTypeSurvivesArrowJavasOwnStreams() throws IOException {
        ArrowTensor tensor = counting(FLOAT32, 4, 2, 3);
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (VectorSchemaRoot root = VectorSchemaRoot.of(TensorVectors.toVector("x", tensor, allocator));
                ArrowStreamWriter writer = new ArrowStreamWriter(root, null, bytes)) {
            writer.writeBatch();
        }
        ByteArrayInputStream input = new ByteArrayInputStream(bytes.toByteArray());
        try (ArrowStreamReader reader = new ArrowStreamReader(input, allocator)) {
            reader.loadNextBatch();
            FieldVector vector = reader.getVectorSchemaRoot().getVector("x");
            assertInstanceOf(FixedShapeTensorVector.class, vector);
            assertEquals(new FixedShapeTensorType(2, 3), vector.getField().getType());
            assertEquals(tensor, TensorVectors.toTensor(vector));
            vector.copyFromSafe(3, 0, vector);
            assertEquals(vector.getObject(3), vector.getObject(0));
        }
    }

    @Test
    void metadataIsChecked() {
        FixedShapeTensorType type = new FixedShapeTensorType(new int[] {2, 3}, new int[] {1, 0}, List.of("H", "W"));
        assertEquals(type, type.deserialize(type.storageType(), type.serialize()));
        for (String bad : List.of("", "{", "[]", "{\"shape\":[7]}", "{\"shape\":[-2,-3]}", "{\"shape\":[6.5]}",
                "{\"shape\":[2,3],\"permutation\":[0,0]}", "{\"shape\":[6],\"dim_names\":[\"a\",\"b\"]}")) {
            assertRefused(IllegalArgumentException.class, "", () -> type.deserialize(type.storageType(), bad));
        }
    }

    @Test
    void whatCannotBeSharedIsRefused() {
        ArrowTensor tensor = counting(FLOAT32, 2, 3);
        for (ArrowTensor bad : List.of(tensor.permute(1, 0), tensor.asReadOnly())) {
            assertRefused(IllegalArgumentException.class, "copy()", () -> TensorVectors.toVector("x", bad, allocator));
        }
        assertRefused(IllegalArgumentException.class, "copyFrom",
                () -> TensorVectors.toVector("x", new Tensor_F32(2), allocator));
        try (FieldVector nulls = TensorVectors.toVector("x", tensor, allocator);
                FieldVector text = new VarCharVector("text", allocator)) {
            nulls.getChildrenFromFields().get(0).setNull(4);
            assertRefused(IllegalArgumentException.class, "row 1", () -> TensorVectors.toTensor(nulls));
            assertRefused(IllegalArgumentException.class, "Utf8", () -> TensorVectors.toTensor(text));
        }
    }
}
