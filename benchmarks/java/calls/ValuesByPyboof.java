package calls;

import deepboof.tensors.Tensor_F32;
import java.util.List;
import java.util.Map;
import pyboof.Python;

/** Prints the times of two calls, each by call and through an interface, and then the times for plain data. */
public final class ValuesByPyboof {
    interface Callees {
        void nothing();

        void write(Tensor_F32 tensor);

        void take(Object value);

        List<Long> numbers();

        List<String> strings();

        List<Payloads.Item> records();

        Map<String, Long> map();
    }

    private ValuesByPyboof() {
    }

    public static void main(String[] unused) {
        Python module = Python.module("benchmarks.callees");
        Callees callees = module.as(Callees.class);
        Python nothing = module.attribute("nothing");
        Python write = module.attribute("write");
        Tensor_F32 tensor = new Tensor_F32(1024);
        System.out.println(Timer.inTurns(nothing::call, callees::nothing, () -> write.call(tensor),
                () -> callees.write(tensor)));
        Payloads.report((kind, value) -> callees.take(value), kind -> switch (kind) {
            case "numbers" -> callees.numbers();
            case "strings" -> callees.strings();
            case "records" -> callees.records();
            default -> callees.map();
        });
    }
}
