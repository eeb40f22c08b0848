package pyboof.onnx;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Edits a model as its exporter wrote it, until Java can make and read all of its ends. pyboof/nn/_onnx/graphs.py does
 * the same. The numbers are those of onnx.proto.
 */
final class Graph {
    /** Ends the name of an input or output that is cast from or to the exporter's own. */
    static final String CAST = "/pyboof_cast";
    /** Likewise, for an input that takes the bits of an unsigned type as the signed one. Java's API has only those. */
    static final String UNSIGNED = CAST + "_unsigned";

    private static final int IR_VERSION = 1;
    private static final int GRAPH = 7;
    private static final int OPSET = 8;
    private static final int NODE = 1;
    private static final int WEIGHT = 5;
    private static final int INPUT = 11;
    private static final int OUTPUT = 12;
    private static final int INNER_SHAPE = 13;
    private static final int SPARSE_WEIGHT = 15;
    private static final long FLOAT = 1;
    /** bfloat16, and the kinds of float8. */
    private static final Set<Long> NARROW_FLOATS = Set.of(16L, 17L, 18L, 19L, 20L, 24L);
    private static final Map<Long, Long> SIGNED_TWINS = Map.of(4L, 5L, 12L, 6L, 13L, 7L);

    private final Message graph;
    private final Set<String> weights = new HashSet<>();
    /** The outputs of the ZipMaps that are to be left out, and the model's outputs that they lead to. */
    private final Set<String> unzipped = new HashSet<>();
    private final Fields firstNodes = new Fields();
    private final Fields lastNodes = new Fields();
    private boolean listsWeights;

    private Graph(Message graph) {
        this.graph = graph;
        graph.all(WEIGHT).forEach(tensor -> weights.add(tensor.text(8)));
        graph.all(SPARSE_WEIGHT).forEach(sparse -> weights.add(sparse.get(1).text(8)));
        graph.all(OUTPUT).stream().filter(end -> !end.get(2).all(4).isEmpty()).forEach(end -> unzip(end.text(1)));
    }

    /** Null if nothing has to change. */
    static Fields tidied(Message model) {
        if (model.get(GRAPH).all(OUTPUT).isEmpty() || model.all(OPSET).isEmpty()) {
            throw new Message.Damage();
        }
        Graph editor = new Graph(model.get(GRAPH));
        Fields edited = editor.graph.edited(editor::edit);
        long version = model.integer(IR_VERSION);
        // Python's onnx marks every model as version 14, which onnxruntime's Java releases do not know yet. That
        // version only adds element types, and a model that uses those is still refused. Versions before 4 require
        // weights to be listed as inputs.
        long usable = version == 14 ? 13 : editor.listsWeights ? Math.max(version, 4) : version;
        if (edited == null) {
            return usable == version ? null : model.fields().integer(IR_VERSION, usable);
        }
        Fields whole = new Fields().add(editor.firstNodes).add(edited).add(editor.lastNodes);
        Fields result = model.edited((number, old) -> number == GRAPH ? new Fields() : null).message(GRAPH, whole);
        if (model.all(OPSET).stream().noneMatch(opset -> List.of("", "ai.onnx").contains(opset.text(1)))) {
            result.message(OPSET, new Fields().text(1, "").integer(2, 13));
        }
        return result.integer(IR_VERSION, usable);
    }

    private void unzip(String output) {
        Map<String, Message> makers = new HashMap<>();
        graph.all(NODE).forEach(node -> makers.put(node.text(2), node));
        Message maker = makers.remove(output);
        while (maker != null && "Identity".equals(maker.text(4))) {
            maker = makers.remove(maker.text(1));
        }
        if (maker != null && "ZipMap".equals(maker.text(4))) {
            unzipped.addAll(List.of(output, maker.text(2)));
        }
    }

    private Fields edit(int number, Message content) {
        return switch (number) {
            // Notes of inner shapes go stale when a tool frees the batch axis, and onnxruntime needs none.
            case INNER_SHAPE -> new Fields();
            case NODE -> "ZipMap".equals(content.text(4)) && unzipped.contains(content.text(2))
                    ? new Fields().message(NODE, node("Identity", content.text(1), content.text(2))) : null;
            case INPUT -> input(content);
            case OUTPUT -> output(content);
            default -> null;
        };
    }

    private Fields input(Message end) {
        String name = end.text(1);
        long type = end.get(2).get(1).integer(1);
        if (weights.contains(name)) {
            // They could be overridden, so onnxruntime would not fold them. With float16 ones it crashes.
            listsWeights = true;
            return new Fields();
        }
        if (!NARROW_FLOATS.contains(type) && !SIGNED_TWINS.containsKey(type)) {
            return null;
        }
        String outer = name + (NARROW_FLOATS.contains(type) ? CAST + "_in" : UNSIGNED);
        firstNodes.message(NODE, cast(outer, name, type));
        return new Fields().message(INPUT, end.fields().add(end(outer, SIGNED_TWINS.getOrDefault(type, FLOAT))));
    }

    private Fields output(Message end) {
        String name = end.text(1);
        if (unzipped.contains(name)) {
            return new Fields().message(OUTPUT, end(name, FLOAT));
        }
        if (!NARROW_FLOATS.contains(end.get(2).get(1).integer(1))) {
            return null;
        }
        lastNodes.message(NODE, cast(name, name + CAST + "_out", FLOAT));
        return new Fields().message(OUTPUT, end.fields().add(end(name + CAST + "_out", FLOAT)));
    }

    /** After an end's own fields, these replace its name and element type, and leave its shape. */
    private static Fields end(String name, long type) {
        return new Fields().text(1, name).message(2, new Fields().message(1, new Fields().integer(1, type)));
    }

    private static Fields node(String operator, String input, String output) {
        return new Fields().text(1, input).text(2, output).text(4, operator);
    }

    private static Fields cast(String input, String output, long type) {
        int isInteger = 2;
        Fields attribute = new Fields().text(1, "to").integer(3, type).integer(20, isInteger);
        return node("Cast", input, output).message(5, attribute);
    }
}
