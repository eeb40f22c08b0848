package pyboof.internal.memory;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;

/**
 * Arguments that overlap. They must share one copy, so that they overlap in Python too.
 *
 * @param owner what they all lie in
 * @param start where the first begins
 * @param end where the last ends
 * @param places their positions in the call
 */
public record Overlaps(Object owner, long start, long end, List<Integer> places) {
    public static Overlaps of(Object owner, long start, long end, int place) {
        return new Overlaps(owner, start, end, List.of(place));
    }

    /** Joins those that overlap. */
    public static List<Overlaps> joined(List<Overlaps> singles) {
        if (singles.size() < 2) {
            return singles;
        }
        Map<Object, List<Overlaps>> byOwner = new IdentityHashMap<>();
        singles.forEach(single -> byOwner.computeIfAbsent(single.owner, owner -> new ArrayList<>(1)).add(single));
        List<Overlaps> joined = new ArrayList<>();
        for (List<Overlaps> ranges : byOwner.values()) {
            ranges.sort(Comparator.comparingLong(Overlaps::start));
            for (int next = 0; next < ranges.size();) {
                Overlaps first = ranges.get(next);
                List<Integer> places = new ArrayList<>();
                long end = first.end;
                do {
                    end = Math.max(end, ranges.get(next).end);
                    places.addAll(ranges.get(next++).places);
                } while (next < ranges.size() && ranges.get(next).start < end);
                joined.add(new Overlaps(first.owner, first.start, end, places));
            }
        }
        return joined;
    }
}
