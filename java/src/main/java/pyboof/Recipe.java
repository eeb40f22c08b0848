package pyboof;

import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The serialized form of a {@link Python}: how to get it again.
 *
 * @param kind "module" or "function"
 * @param name what was imported
 * @param attributes the attributes that were then looked up, one within another
 * @param isByValue whether it takes its arguments by value
 * @param limitNanos its time limit, or 0
 * @param keywords its bound keywords
 */
record Recipe(String kind, String name, List<String> attributes, boolean isByValue, long limitNanos,
        Map<String, Object> keywords) implements Serializable {
    Recipe(String kind, String name) {
        this(kind, name, List.of(), false, 0, Map.of());
    }

    Recipe then(String attribute) {
        List<String> all = new ArrayList<>(attributes);
        all.add(attribute);
        return new Recipe(kind, name, all, isByValue, limitNanos, keywords);
    }

    Recipe with(boolean byValue, long limit, Map<String, Object> bound) {
        return new Recipe(kind, name, attributes, byValue, limit, new LinkedHashMap<>(bound));
    }

    private Object readResolve() {
        Python python = "module".equals(kind) ? Python.module(name) : Python.function(name);
        for (String attribute : attributes) {
            python = python.attribute(attribute);
        }
        for (Map.Entry<String, Object> keyword : keywords.entrySet()) {
            python = python.keyword(keyword.getKey(), keyword.getValue());
        }
        python = limitNanos == 0 ? python : python.timeout(Duration.ofNanos(limitNanos));
        return isByValue ? python.byValue() : python;
    }
}
