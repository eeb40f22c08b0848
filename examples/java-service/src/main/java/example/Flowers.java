package example;

import deepboof.tensors.Tensor_F32;
import java.util.List;

/** What python/flowers.py does for the service. */
interface Flowers {
    record Verdict(String species, double chance) {
    }

    List<Verdict> classify(Tensor_F32 measurements);
}
