package pyboof.internal.pacing;

/** How much a collection has to find. Each is dearer than the one before. */
public enum Effort {
    /** What was dropped soon after it was made, as most things are. */
    YOUNG,
    /** Everything that has been dropped. G1, Shenandoah and ZGC find that while the program runs. */
    WHOLE,
    /** The same, and the heap's free room in one piece. This stops the world, and is the last resort. */
    FULL
}
