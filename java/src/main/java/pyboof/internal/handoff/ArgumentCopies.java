package pyboof.internal.handoff;

import java.util.ArrayList;
import java.util.List;

/** The copies for one call. Arguments that overlap in Java share a copy, so they overlap in Python too. */
final class ArgumentCopies implements AutoCloseable {
    private final List<ArgumentCopy> copies = new ArrayList<>(2);

    /** Replaces each parcel of contiguous elements that cannot be shared with one of a copy. */
    void substitute(Parcel[] parcels) {
        for (int i = 0; i < parcels.length; i++) {
            if (Outgoing.needsCopy(parcels[i])) {
                substituteFrom(i, parcels);
            }
        }
    }

    private void substituteFrom(int first, Parcel[] parcels) {
        Object array = parcels[first].object();
        long start = startOf(parcels[first]);
        long end = endOf(parcels[first]);
        // Each argument that joins may widen the range, and so reach one that was looked at before.
        for (int i = first + 1; i < parcels.length; i++) {
            if (overlaps(parcels[i], array, start, end) && (startOf(parcels[i]) < start || endOf(parcels[i]) > end)) {
                start = Math.min(start, startOf(parcels[i]));
                end = Math.max(end, endOf(parcels[i]));
                i = first;
            }
        }
        ArgumentCopy copy = new ArgumentCopy(array, (int) start, (int) (end - start), parcels[first].type());
        copies.add(copy);
        for (int i = first; i < parcels.length; i++) {
            if (i == first || overlaps(parcels[i], array, start, end)) {
                parcels[i] = copy.standIn(parcels[i]);
            }
        }
    }

    private static boolean overlaps(Parcel parcel, Object array, long start, long end) {
        return parcel.object() == array && parcel.kind() == Parcel.HEAP
                && startOf(parcel) < end && start < endOf(parcel);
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
