package pyboof.internal.workers;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import pyboof.internal.host.Jdk.Addresses;
import pyboof.internal.memory.Memory;
import pyboof.internal.memory.Overlaps;

/**
 * Finds arguments that show the same bytes through different owners, as two wraps of one buffer do. A worker would
 * get a copy of each, so a write through one would not be seen through the other, and could be lost.
 */
final class Aliases {
    private Aliases() {
    }

    /** Entries that are no tensors are null. */
    static void refuse(Elements[] tensors) {
        if (tensors.length < 2) {
            return;
        }
        Set<Object> owners = Collections.newSetFromMap(new IdentityHashMap<>());
        List<Integer> wraps = new ArrayList<>();
        for (int place = 0; place < tensors.length; place++) {
            if (tensors[place] != null && tensors[place].layout().size() > 0) {
                owners.add(tensors[place].owner());
                if (tensors[place].owner() instanceof Memory) {
                    wraps.add(place);
                }
            }
        }
        List<Overlaps> ranges = new ArrayList<>();
        for (int place : wraps) {
            if (owners.contains(((Memory) tensors[place].owner()).javaArray())) {
                throw refusal(tensors[place], "a stock tensor or an array");
            }
            if (Addresses.ARE_KNOWN) {
                addRanges(tensors[place], place, ranges);
            }
        }
        for (Overlaps group : Overlaps.joined(ranges)) {
            List<Elements> members = group.places().stream().map(place -> tensors[place]).toList();
            if (members.stream().anyMatch(each -> each.owner() != members.get(0).owner())
                    && !members.stream().allMatch(Elements::readOnly)) {
                throw refusal(members.get(0), "another ArrowTensor");
            }
        }
    }

    /** One range of addresses for each window of the memory that the tensor reaches into. */
    private static void addRanges(Elements tensor, int place, List<Overlaps> ranges) {
        Memory memory = (Memory) tensor.owner();
        long at = tensor.layout().lowest() * tensor.type().byteSize();
        long end = at + tensor.layout().extent() * tensor.type().byteSize();
        while (at < end) {
            long length = Math.min(end - at, memory.available(at));
            long address = Addresses.of(memory.slice(at, 0));
            ranges.add(Overlaps.of(Addresses.class, address, address + length, place));
            at += length;
        }
    }

    private static IllegalArgumentException refusal(Elements tensor, String other) {
        return new IllegalArgumentException("an ArrowTensor of shape " + Arrays.toString(tensor.layout().shape())
                + " may overlap " + other + " of this call, but neither is a view of the other. A worker would get "
                + "separate copies. Wrap the memory once and pass views of that, or pass a copy.");
    }
}
