package pyboof;

import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import pyboof.internal.host.Expected;
import pyboof.internal.values.Conversions;
import pyboof.internal.values.Declared;
import pyboof.internal.values.Lambda;

/** Calls a lambda for Python, with values converted both ways. JavaFunction in pyboof/_values is the other end. */
final class Callback implements BiFunction<Python, Integer, Object>, Supplier<Object> {
    private final Lambda lambda;
    private volatile List<Expected> parameters;

    Callback(Lambda lambda) {
        this.lambda = lambda;
    }

    /** The lambda itself. */
    @Override
    public Object get() {
        return lambda.target();
    }

    /**
     * The exchange gives the argument at a position, or takes the result after the position -1. This gives null, or
     * the lambda's number of parameters if that is not the count.
     */
    @Override
    public Object apply(Python exchange, Integer count) {
        if (count != lambda.parameters().size()) {
            return lambda.parameters().size();
        }
        if (parameters == null) {
            parameters = lambda.parameters().stream().map(Callback::expected).toList();
        }
        Object[] arguments = new Object[count];
        for (int i = 0; i < count; i++) {
            arguments[i] = exchange.invoke(parameters.get(i), new Object[] {i}, null, "argument " + (i + 1));
        }
        return exchange.byValue().call(-1, lambda.invoke(arguments));
    }

    private static Expected expected(Declared type) {
        return Expected.of(type, Conversions.Use.LAMBDA);
    }
}
