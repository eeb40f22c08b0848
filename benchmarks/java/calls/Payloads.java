package calls;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Times plain data on its way to Python and from it, and prints the seconds as a JSON list. */
final class Payloads {
    record Item(long id, String name, double score) {
    }

    private Payloads() {
    }

    /** Each bridge is told the kind of data. It must leave Python with its own types, and Java with these. */
    static void report(BiConsumer<String, Object> send, Function<String, Object> receive) {
        Map<String, Long> map = new HashMap<>();
        IntStream.range(0, 20).forEach(i -> map.put("key " + i, (long) i));
        List<String> kinds = List.of("numbers", "strings", "records", "map");
        List<Object> values = List.of(
                new ArrayList<>(IntStream.range(0, 1000).mapToObj(i -> i * 1000L).toList()),
                new ArrayList<>(IntStream.range(0, 1000).mapToObj(i -> "word " + i).toList()),
                new ArrayList<>(IntStream.range(0, 1000).mapToObj(i -> new Item(i, "word " + i, i / 2.0)).toList()),
                map);
        List<Double> seconds = new ArrayList<>();
        for (String kind : kinds) {
            Object value = values.get(kinds.indexOf(kind));
            if (!value.equals(receive.apply(kind))) {
                throw new IllegalStateException("the " + kind + " did not arrive whole.");
            }
            seconds.add(Timer.seconds(() -> send.accept(kind, value)));
            seconds.add(Timer.seconds(() -> receive.apply(kind)));
        }
        System.out.println(seconds);
    }

    /** For a bridge that knows no records. */
    static Object toMaps(String kind, Object value) {
        return !"records".equals(kind) ? value : new ArrayList<>(((List<?>) value).stream().map(Item.class::cast)
                .map(item -> new HashMap<>(Map.of("id", item.id, "name", item.name, "score", item.score))).toList());
    }

    static Object fromMaps(String kind, Object value) {
        return !"records".equals(kind) ? value : ((List<?>) value).stream().map(each -> (Map<?, ?>) each)
                .map(map -> new Item((Long) map.get("id"), (String) map.get("name"), (Double) map.get("score")))
                .toList();
    }
}
