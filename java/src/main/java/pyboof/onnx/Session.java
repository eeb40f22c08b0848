package pyboof.onnx;

import ai.onnxruntime.NodeInfo;
import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtLoggingLevel;
import ai.onnxruntime.OrtSession;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import pyboof.internal.pacing.Releases;

/** A model in onnxruntime, which is never freed while a thread is in it. */
final class Session {
    private static final long LOOK_NANOS = 1_000_000;
    /** In onnxruntime 1.29, each breaks a model in onnx_cases.py. Only semicolons separate them. */
    private static final String UNSOUND_OPTIMIZERS = "DivMulFusion;FuseReluClip;GatherToSliceFusion;"
            + "GemmTransposeFusion;LayerNormFusionL1;LayerNormFusionL2;MatMul_BatchNormalization_Fusion;"
            + "MatmulTransposeFusion;NoopElimination;Pad_Fusion;QuickGeluFusion;SimplifiedLayerNormFusion;"
            + "SkipLayerNormFusion";

    final String name;
    final List<Port> inputs;
    final List<Port> outputs;
    final Buffers buffers = new Buffers();

    private final OrtSession session;
    private final Set<String> outputNames = new LinkedHashSet<>();
    private final boolean readsCharacters;
    private final Releases.Claim closing;
    private int running;
    private boolean isClosed;

    /** onnxruntime could not run the model on some values. */
    static final class RunFailed extends IllegalArgumentException {
        private static final long serialVersionUID = 1L;

        RunFailed(String message, Throwable cause) {
            super(message, cause);
        }
    }

    interface Work<T> {
        T on(Feed feed) throws OrtException;
    }

    private Session(ModelFile file, OrtSession session, String output) throws OrtException {
        this.session = session;
        name = file.name;
        readsCharacters = file.readsCharacters;
        inputs = session.getInputInfo().values().stream().map(node -> Port.of(node, "input")).toList();
        Collection<NodeInfo> all = session.getOutputInfo().values();
        outputs = all.stream().filter(node -> output == null || output.equals(Port.ownName(node.getName())))
                .map(node -> Port.of(node, "output")).toList();
        if (outputs.isEmpty()) {
            throw new IllegalArgumentException(name + " has no output '" + output + "'. Name one of "
                    + all.stream().map(node -> Port.ownName(node.getName())).toList() + ".");
        }
        outputs.forEach(port -> outputNames.add(port.graphName()));
        closing = new Releases.Claim(closer(session)).heldBy(this);
    }

    private static Runnable closer(OrtSession session) {
        return () -> {
            try {
                session.close();
            } catch (OrtException error) {
                throw new IllegalStateException("onnxruntime could not close a model. " + error.getMessage(), error);
            }
        };
    }

    /** With the output of this name, or for null with all. */
    static Session open(ModelFile file, String output) throws IOException {
        try {
            OrtSession session = create(file);
            try {
                return new Session(file, session, output);
            } catch (OrtException | RuntimeException error) {
                session.close();
                throw error;
            }
        } catch (Message.Damage damage) {
            throw file.damaged("");
        } catch (OrtException error) {
            if (error.getCode() == OrtException.OrtErrorCode.ORT_INVALID_PROTOBUF) {
                throw file.damaged(error.getMessage());
            }
            throw new IOException(file.name + " cannot be loaded by onnxruntime "
                    + OrtEnvironment.getEnvironment().getVersion() + ". " + error.getMessage(), error);
        }
    }

    private static OrtSession create(ModelFile file) throws IOException, OrtException {
        Fields tidied = file.isOrt() ? null : Graph.tidied(file.content);
        ByteBuffer bytes = (tidied == null ? file.content : tidied.joined()).bytes();
        OrtEnvironment environment = Environment.get();
        try (OrtSession.SessionOptions options = new OrtSession.SessionOptions()) {
            // Failures are thrown, so onnxruntime need not log them as well.
            options.setSessionLogLevel(OrtLoggingLevel.ORT_LOGGING_LEVEL_FATAL);
            options.addConfigEntry("optimization.disable_specified_optimizers", UNSOUND_OPTIMIZERS);
            if (file.sideFolder != null) {
                options.addConfigEntry("session.model_external_initializers_file_folder_path",
                        file.sideFolder.toString());
            }
            return bytes.isDirect() ? environment.createSession(bytes.duplicate(), options)
                    : environment.createSession(bytes.array(), options);
        }
    }

    /** Runs the model once, on inputs by the exporter's names. */
    Map<String, Object> run(Map<String, ?> values) {
        if (values.size() != inputs.size() || inputs.stream().anyMatch(port -> !values.containsKey(port.name()))) {
            List<String> names = inputs.stream().map(Port::name).toList();
            List<String> missing = names.stream().filter(each -> !values.containsKey(each)).toList();
            throw new IllegalArgumentException((missing.isEmpty()
                    ? "there are no inputs " + values.keySet().stream().filter(key -> key == null
                    || !names.contains(key)).toList()
                    : "the inputs " + missing + " are missing from " + values.keySet()) + ". " + listing());
        }
        return use(feed -> {
            for (Port port : inputs) {
                try {
                    feed.add(port, values.get(port.name()), readsCharacters);
                } catch (IllegalArgumentException error) {
                    throw new IllegalArgumentException("in input '" + port.name() + "', " + error.getMessage() + " "
                            + listing(), error);
                }
            }
            return Results.of(allocating(feed), outputs, feed);
        });
    }

    /** Only within {@link #use}. The caller closes the result. */
    OrtSession.Result allocating(Feed feed) throws OrtException {
        return session.run(feed.tensors, outputNames);
    }

    /** Only within {@link #use}. */
    void writing(Feed feed, Feed targets) throws OrtException {
        session.run(feed.tensors, targets.tensors).close();
    }

    /**
     * Gives the work an empty feed, and keeps the session open meanwhile. This counts calls in a monitor and takes no
     * Lock, since leaving one of those needs stack, which a StackOverflowError may have left none of.
     */
    <T> T use(Work<T> work) {
        synchronized (this) {
            if (isClosed) {
                throw new IllegalStateException(name + " is closed. Load it again.");
            }
            running++;
        }
        try (Feed feed = new Feed(buffers)) {
            try {
                return work.on(feed);
            } catch (OrtException error) {
                throw failure(feed.tensors, error);
            }
        } finally {
            synchronized (this) {
                running--;
            }
        }
    }

    private RunFailed failure(Map<String, OnnxTensor> given, OrtException error) {
        StringBuilder shapes = new StringBuilder();
        for (Port port : inputs.stream().filter(each -> given.containsKey(each.graphName())).toList()) {
            long[] shape = given.get(port.graphName()).getInfo().getShape();
            String fact = "input '" + port.name() + "' has shape " + Arrays.toString(shape) + ". ";
            if (!port.fits(shape)) {
                return new RunFailed(fact + listing(), error);
            }
            shapes.append("Its ").append(fact);
        }
        return new RunFailed(name + " failed. " + error.getMessage() + "\n" + shapes + listing(), error);
    }

    private String listing() {
        return "The model takes " + (inputs.isEmpty() ? "nothing" : joined(inputs)) + ".";
    }

    private static String joined(List<Port> ports) {
        return ports.stream().map(Port::toString).collect(Collectors.joining(", "));
    }

    private synchronized boolean refuseCallsAndIsIdle() {
        isClosed = true;
        return running == 0;
    }

    void close() {
        while (!refuseCallsAndIsIdle()) {
            LockSupport.parkNanos(LOOK_NANOS);
        }
        buffers.clear();
        closing.end();
    }

    @Override
    public String toString() {
        return name + ": " + joined(inputs) + " to " + joined(outputs);
    }
}
