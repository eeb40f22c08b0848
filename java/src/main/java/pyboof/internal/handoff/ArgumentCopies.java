package pyboof.internal.handoff;

import java.util.ArrayList;
import java.util.List;
import pyboof.internal.memory.Overlaps;

/** The copies for one call. */
final class ArgumentCopies implements AutoCloseable {
    private final List<ArgumentCopy> copies = new ArrayList<>(2);

    /** Replaces each parcel of contiguous elements that cannot be shared with one of a copy. */
    void substitute(Parcel[] parcels) {
        List<Overlaps> ranges = new ArrayList<>(parcels.length);
        for (int i = 0; i < parcels.length; i++) {
            if (Outgoing.needsCopy(parcels[i])) {
                long start = parcels[i].words()[Parcel.OFFSET];
                ranges.add(Overlaps.of(parcels[i].object(), start, start + parcels[i].size(), i));
            }
        }
        for (Overlaps range : Overlaps.joined(ranges)) {
            ArgumentCopy copy = new ArgumentCopy(range.owner(), (int) range.start(),
                    (int) (range.end() - range.start()),
                    parcels[range.places().get(0)].type());
            copies.add(copy);
            for (int place : range.places()) {
                parcels[place] = copy.standIn(parcels[place]);
            }
        }
    }

    /** Writes Python's changes back, also after a failure: a shared array would have them too. */
    @Override
    public void close() {
        for (int i = 0; i < copies.size(); i++) {
            copies.get(i).end();
        }
    }
}
