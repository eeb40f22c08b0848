package pyboof.internal.network;

import deepboof.Tensor;
import deepboof.impl.forward.standard.BaseFunction;
import java.util.List;
import pyboof.internal.handoff.Handle;
import pyboof.internal.handoff.Request;
import pyboof.internal.host.Host;

/** A DeepBoof layer whose work is done in Python. DeepBoof's base class checks the shapes. */
public final class HostLayer<T extends Tensor<T>> extends BaseFunction<T> {
    private final String name;
    private final Class<T> type;
    private final int[] fixedOutput;
    private final Handle body;

    /** A null {@code fixedOutput} gives the output the shape of the input. */
    public HostLayer(String name, Class<T> type, int[] fixedOutput, Handle body) {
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
        Host.call(body, Request.of(type.cast(input), type.cast(output)), null, 0, false);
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
