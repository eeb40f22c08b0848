package pyboof.internal.handoff;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;

/** The copies for one call. Arguments that overlap in Java share a copy, so they overlap in Python too. */
final class ArgumentCopies implements AutoCloseable {
    private final List<ArgumentCopy> copies = new ArrayList<>(2);

    /** Replaces each parcel of contiguous elements that cannot be shared with one of a copy. */
    void substitute(Parcel[] parcels) {
        if (parcels.length == 1) {
            copy(parcels, List.of(0), endOf(parcels[0]));
            return;
        }
        Map<Object, List<Integer>> byArray = new IdentityHashMap<>();
        for (int i = 0; i < parcels.length; i++) {
            if (Outgoing.needsCopy(parcels[i])) {
                byArray.computeIfAbsent(parcels[i].object(), array -> new ArrayList<>(1)).add(i);
            }
        }
        for (List<Integer> places : byArray.values()) {
            places.sort(Comparator.comparingLong(place -> startOf(parcels[place])));
            for (int first = 0, next = 0; first < places.size(); first = next) {
                long end = 0;
                do {
                    end = Math.max(end, endOf(parcels[places.get(next++)]));
                } while (next < places.size() && startOf(parcels[places.get(next)]) < end);
                copy(parcels, places.subList(first, next), end);
            }
        }
    }

    /** Makes one copy for the parcels at these places, of which the first starts first. */
    private void copy(Parcel[] parcels, List<Integer> places, long end) {
        Parcel first = parcels[places.get(0)];
        int start = (int) startOf(first);
        ArgumentCopy copy = new ArgumentCopy(first.object(), start, (int) end - start, first.type());
        copies.add(copy);
        for (int place : places) {
            parcels[place] = copy.standIn(parcels[place]);
        }
    }

    private static long startOf(Parcel parcel) {
        return parcel.words()[Parcel.OFFSET];
    }

    private static long endOf(Parcel parcel) {
        return startOf(parcel) + parcel.size();
    }

    /** Writes Python's changes back, also after a failure: a shared array would have them too. */
    @Override
    public void close() {
        for (int i = 0; i < copies.size(); i++) {
            copies.get(i).end();
        }
    }
}
