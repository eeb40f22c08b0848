package pyboof.arrow;

import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import java.io.IOException;
import java.io.InputStream;
import java.util.Locale;
import org.apache.arrow.flatbuf.CompressionType;
import pyboof.internal.OptionalJars;

/**
 * The ways in which Arrow compresses a buffer. This streams through the decoders that come with
 * arrow-compression, because that library's own codecs hold a whole buffer and trust its declared size.
 */
enum Codec {
    LZ4("org.apache.commons.compress.compressors.lz4.BlockLZ4CompressorInputStream"),
    ZSTD("com.github.luben.zstd.ZstdInputStreamNoFinalizer");

    private final String decoderClass;

    Codec(String decoderClass) {
        this.decoderClass = decoderClass;
    }

    static Codec numbered(byte number) {
        return switch (number) {
            case CompressionType.LZ4_FRAME -> LZ4;
            case CompressionType.ZSTD -> ZSTD;
            default -> throw unknown("codec " + number);
        };
    }

    /** Returns null for the name that means no compression. */
    static Codec named(String name) {
        return switch (name.toLowerCase(Locale.ROOT)) {
            case "lz4" -> LZ4;
            case "zstd" -> ZSTD;
            case "uncompressed" -> null;
            default -> throw unknown("codec " + name);
        };
    }

    static IllegalArgumentException unknown(String what) {
        return new IllegalArgumentException(
                "it is compressed with the unknown " + what + ". Write it again with LZ4, zstd or neither.");
    }

    InputStream unpack(InputStream stored) throws IOException {
        String artifact = "org.apache.arrow:arrow-compression";
        String purpose = "its " + this + " compression";
        OptionalJars.require("org.apache.arrow.compression.CommonsCompressionFactory", artifact, purpose);
        OptionalJars.require(decoderClass, artifact + " with its own dependencies", purpose);
        return this == LZ4 ? new Lz4FrameStream(stored) : Zstd.open(stored);
    }

    /** A class of its own, so that the enum links without the optional jar. */
    private static final class Zstd {
        static InputStream open(InputStream stored) throws IOException {
            return new ZstdInputStreamNoFinalizer(stored);
        }
    }
}
