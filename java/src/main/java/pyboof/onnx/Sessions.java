package pyboof.onnx;

import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtLoggingLevel;
import ai.onnxruntime.OrtSession;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** Opens model files in onnxruntime. */
final class Sessions {
    private static final String REFUSES_IR_14 = "IR version: 14, max supported IR version: 13";
    /** A model's field ir_version, set to 13. Protobuf keeps the last value that it reads for a field. */
    private static final byte[] IR_13 = {0x08, 13};

    private Sessions() {
    }

    static OrtSession open(Path file) throws IOException, OrtException {
        if (!Files.isRegularFile(file)) {
            throw new NoSuchFileException(file.toString(), null, "there is no such file. Give an ONNX model's path.");
        }
        Path absolute = file.toAbsolutePath();
        try (OrtSession.SessionOptions options = new OrtSession.SessionOptions()) {
            // Failures are thrown, so onnxruntime need not log them as well.
            options.setSessionLogLevel(OrtLoggingLevel.ORT_LOGGING_LEVEL_FATAL);
            try {
                return OrtEnvironment.getEnvironment().createSession(absolute.toString(), options);
            } catch (OrtException error) {
                if (!error.getMessage().contains(REFUSES_IR_14)) {
                    throw error;
                }
                return openAsIr13(absolute, options);
            }
        }
    }

    /**
     * Python's onnx package marks every model as version 14 of the format, which onnxruntime's Java releases do not
     * know yet. That version only adds element types, and a model that uses those is still refused.
     */
    private static OrtSession openAsIr13(Path file, OrtSession.SessionOptions options)
            throws IOException, OrtException {
        byte[] model = Files.readAllBytes(file);
        byte[] marked = ByteBuffer.allocate(model.length + IR_13.length).put(model).put(IR_13).array();
        options.addConfigEntry("session.model_external_initializers_file_folder_path", file.getParent().toString());
        return OrtEnvironment.getEnvironment().createSession(marked, options);
    }

    static IOException unloadable(Path file, OrtException error) throws IOException {
        // An empty file is valid Protobuf.
        boolean isDamaged = error.getCode() == OrtException.OrtErrorCode.ORT_INVALID_PROTOBUF || Files.size(file) == 0;
        String cause = isDamaged ? " is damaged, or is not an ONNX model. "
                : " cannot be loaded by onnxruntime " + OrtEnvironment.getEnvironment().getVersion() + ". ";
        return new IOException(file + cause + error.getMessage(), error);
    }
}
