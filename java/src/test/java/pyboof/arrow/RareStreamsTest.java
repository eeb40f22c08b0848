package pyboof.arrow;

import static java.nio.channels.FileChannel.MapMode.READ_ONLY;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static pyboof.Samples.assertRefused;

import com.github.luben.zstd.Zstd;
import com.google.flatbuffers.FlatBufferBuilder;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.Channels;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.function.ToIntFunction;
import org.apache.arrow.flatbuf.BodyCompression;
import org.apache.arrow.flatbuf.Buffer;
import org.apache.arrow.flatbuf.CompressionType;
import org.apache.arrow.flatbuf.Endianness;
import org.apache.arrow.flatbuf.Field;
import org.apache.arrow.flatbuf.FieldNode;
import org.apache.arrow.flatbuf.Int;
import org.apache.arrow.flatbuf.KeyValue;
import org.apache.arrow.flatbuf.Message;
import org.apache.arrow.flatbuf.MessageHeader;
import org.apache.arrow.flatbuf.MetadataVersion;
import org.apache.arrow.flatbuf.RecordBatch;
import org.apache.arrow.flatbuf.Schema;
import org.apache.arrow.flatbuf.Type;
import org.apache.arrow.flatbuf.Union;
import org.apache.arrow.vector.ipc.WriteChannel;
import org.apache.arrow.vector.ipc.message.MessageSerializer;
import org.apache.commons.compress.compressors.lz4.FramedLZ4CompressorOutputStream;
import org.apache.commons.compress.compressors.lz4.FramedLZ4CompressorOutputStream.BlockSize;
import org.apache.commons.compress.compressors.lz4.FramedLZ4CompressorOutputStream.Parameters;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Streams that today's pyarrow does not write, put together from flatbuffers. Each has one row. */
class RareStreamsTest {
    private static final byte[] ROW = {1, 2, 3, 4, 5, 6, 7, 8};
    private static final long LITTLE_ENDIAN_ROW = 0x0807060504030201L;

    private Path path;
    private short version = MetadataVersion.V5;
    private short endianness = Endianness.Little;
    private ToIntFunction<FlatBufferBuilder> field = builder -> integers(builder, Long.SIZE);
    private ToIntFunction<FlatBufferBuilder> compression = builder -> 0;
    private String oldCodec;

    @BeforeEach
    void choosePath(@TempDir Path folder) {
        path = folder.resolve("rare.arrows");
    }

    @ParameterizedTest
    @CsvSource({"16, 0x0102", "32, 0x01020304", "64, 0x0102030405060708"})
    void bigEndianValuesAreReadButNotMapped(int bits, long expected) throws IOException {
        endianness = Endianness.Big;
        field = builder -> integers(builder, bits);
        assertEquals(expected, read(ROW));
        assertRefused(IOException.class, "byte order", () -> TensorFiles.map(path, null, READ_ONLY));
    }

    @Test
    void compressionAsArrow017FlaggedIt() throws IOException {
        version = MetadataVersion.V4;
        oldCodec = "LZ4";
        assertEquals(LITTLE_ENDIAN_ROW, read(lz4(false, false)));
        oldCodec = "ZSTD";
        assertEquals(LITTLE_ENDIAN_ROW, read(prefixed(ROW.length, Zstd.compress(ROW))));
        oldCodec = "BROTLI";
        assertRefused(IOException.class, "BROTLI", () -> read(ROW));
    }

    @Test
    void aBufferLeftUncompressedInACompressedBatch() throws IOException {
        compress(CompressionType.ZSTD, 0);
        assertEquals(LITTLE_ENDIAN_ROW, read(prefixed(-1, ROW)));
        assertEquals(LITTLE_ENDIAN_ROW, TensorFiles.map(path, null, READ_ONLY).getLong(0));
    }

    @ParameterizedTest
    @CsvSource({"true, false, content checksum", "false, true, block checksum"})
    void lz4ChecksumsAreVerified(boolean ofContent, boolean ofBlocks, String message) throws IOException {
        compress(CompressionType.LZ4_FRAME, 0);
        byte[] buffer = lz4(ofContent, ofBlocks);
        assertEquals(LITTLE_ENDIAN_ROW, read(buffer));
        buffer[buffer.length - 9]++; // The row's last byte, before a checksum and the end mark.
        assertRefused(IOException.class, message, () -> read(buffer));
    }

    @Test
    void whatTheFormatDoesNotDefineIsRefused() {
        compress(2, 0);
        assertRefused(IOException.class, "codec 2", () -> read(ROW));
        compress(CompressionType.ZSTD, 1);
        assertRefused(IOException.class, "method 1", () -> read(ROW));
        version = MetadataVersion.V3;
        assertRefused(IOException.class, "version V3", () -> read(ROW));
        version = MetadataVersion.V5 + 1;
        assertRefused(IOException.class, "version V6", () -> read(ROW));
    }

    @ParameterizedTest
    @CsvSource({"50, 2, more than its size allows", "64, 1, nests deeper"})
    void aSchemaCannotDecodeWithoutEnd(int depth, int copies, String message) {
        field = builder -> {
            int child = integers(builder, Long.SIZE);
            for (int level = 0; level < depth; level++) {
                int[] same = new int[copies];
                Arrays.fill(same, child);
                int children = Field.createChildrenVector(builder, same);
                builder.startTable(0);
                child = Field.createField(builder, 0, true, Type.Struct_, builder.endTable(), 0, children, 0);
            }
            return child;
        };
        assertRefused(IOException.class, message, () -> read(ROW));
    }

    @Test
    void aUnionCannotAskForAHugeArray() {
        field = builder -> {
            builder.addInt(Integer.MAX_VALUE); // The length of a vector that is not there.
            int union = Union.createUnion(builder, (short) 0, builder.offset());
            return Field.createField(builder, 0, true, Type.Union, union, 0, 0, 0);
        };
        assertRefused(IOException.class, "a union has more than", () -> read(ROW));
    }

    private static int integers(FlatBufferBuilder builder, int bits) {
        int name = builder.createString("x");
        return Field.createField(builder, name, true, Type.Int, Int.createInt(builder, bits, true), 0, 0, 0);
    }

    private void compress(int codec, int method) {
        compression = builder -> BodyCompression.createBodyCompression(builder, (byte) codec, (byte) method);
    }

    private static byte[] lz4(boolean contentChecksum, boolean blockChecksums) throws IOException {
        ByteArrayOutputStream frame = new ByteArrayOutputStream();
        Parameters options = new Parameters(BlockSize.K64, contentChecksum, blockChecksums, false);
        try (OutputStream out = new FramedLZ4CompressorOutputStream(frame, options)) {
            out.write(ROW);
        }
        return prefixed(ROW.length, frame.toByteArray());
    }

    private static byte[] prefixed(long size, byte[] bytes) {
        ByteBuffer buffer = ByteBuffer.allocate(Long.BYTES + bytes.length).order(ByteOrder.LITTLE_ENDIAN);
        return buffer.putLong(size).put(bytes).array();
    }

    /** Writes the stream with this buffer of values, and reads its row back. */
    private long read(byte[] values) throws IOException {
        try (WriteChannel out = new WriteChannel(Channels.newChannel(Files.newOutputStream(path)))) {
            writeMessage(out, MessageHeader.Schema, this::schema, new byte[0]);
            writeMessage(out, MessageHeader.RecordBatch, builder -> batch(builder, values.length), values);
            out.writeIntLittleEndian(-1);
            out.writeIntLittleEndian(0);
        }
        return TensorFiles.read(path, null).getLong(0);
    }

    private int schema(FlatBufferBuilder builder) {
        int fields = Schema.createFieldsVector(builder, new int[] {field.applyAsInt(builder)});
        return Schema.createSchema(builder, endianness, fields, 0, 0);
    }

    private int batch(FlatBufferBuilder builder, int length) {
        RecordBatch.startNodesVector(builder, 1);
        FieldNode.createFieldNode(builder, 1, 0);
        int nodes = builder.endVector();
        RecordBatch.startBuffersVector(builder, 2);
        Buffer.createBuffer(builder, 0, length);
        Buffer.createBuffer(builder, 0, 0);
        int buffers = builder.endVector();
        return RecordBatch.createRecordBatch(builder, 1, nodes, buffers, compression.applyAsInt(builder), 0);
    }

    private void writeMessage(WriteChannel out, byte kind, ToIntFunction<FlatBufferBuilder> header, byte[] body)
            throws IOException {
        FlatBufferBuilder builder = new FlatBufferBuilder();
        int metadata = 0;
        if (oldCodec != null) {
            int key = builder.createString("ARROW:experimental_compression");
            int entry = KeyValue.createKeyValue(builder, key, builder.createString(oldCodec));
            metadata = Message.createCustomMetadataVector(builder, new int[] {entry});
        }
        byte[] padded = Arrays.copyOf(body, (body.length + 7) / 8 * 8);
        builder.finish(
                Message.createMessage(builder, version, kind, header.applyAsInt(builder), padded.length, metadata));
        MessageSerializer.writeMessageBuffer(out, builder.dataBuffer().remaining(), builder.dataBuffer());
        out.write(padded);
    }
}
