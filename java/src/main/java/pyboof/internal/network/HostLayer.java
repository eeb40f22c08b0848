package pyboof.internal.network;

import deepboof.Tensor;
import deepboof.impl.forward.standard.BaseFunction;
import java.util.List;
import pyboof.PythonException;

/** A DeepBoof layer whose work is done in Python. DeepBoof's base class checks the shapes. */
public final class HostLayer<T extends Tensor<T>> extends BaseFunction<T> {
    /** The Python side. Before it lets an exception out, it leaves the traceback in the builder. */
    public interface Body {
        void forward(Object input, Object output, StringBuilder traceback);
    }

    private final String name;
    private final Class<T> type;
    private final int[] fixedOutput;
    private final Body body;

    /** A null {@code fixedOutput} gives the output the shape of the input. */
    public HostLayer(String name, Class<T> type, int[] fixedOutput, Body body) {
        this.name = name;
        this.type = type;
        this.fixedOutput = fixedOutput;
        this.body = body;
    }

    @Override
    public void _initialize() {
        shapeOutput = (fixedOutput == null ? shapeInput : fixedOutput).clone();
    }

    @Override
    public void _setParameters(List<T> none) {
    }

    @Override
    public void _forward(T input, T output) {
        StringBuilder traceback = new StringBuilder();
        try {
            body.forward(type.cast(input), type.cast(output), traceback);
        } catch (RuntimeException error) {
            // JPype turns its wrapper back into the original exception if it reaches Python again,
            // but shows Java nothing of it.
            if (!traceback.isEmpty()) {
                error.addSuppressed(new PythonException(traceback.toString()));
            }
            throw error;
        }
    }

    @Override
    public Class<T> getTensorType() {
        return type;
    }

    @Override
    public String toString() {
        return name;
    }
}
