import java.nio.file.Path;
import java.util.Iterator;
import pyboof.ArrowTensor;
import pyboof.arrow.TensorFiles;

/** Goes on with a loop over a file after the heap was full in it. Row i of the file holds i. */
public final class ShortBatches {
    private static final int ROWS = 100_000;
    private static Object[] hog;

    private ShortBatches() {
    }

    public static void main(String[] args) throws Exception {
        Iterator<ArrowTensor> batches = TensorFiles.batches(Path.of(args[0]), "x", ROWS).iterator();
        batches.next();
        try {
            while (true) {
                hog = new Object[] {hog, new byte[16 << 10]};
            }
        } catch (OutOfMemoryError full) {
            hog = (Object[]) ((Object[]) hog[0])[0]; // Room to begin a batch, but not to end it.
        }
        try {
            batches.next();
        } catch (OutOfMemoryError full) {
            hog = null;
        }
        hog = null;
        try {
            System.out.println("went on at row " + batches.next().getLong(0));
        } catch (IllegalStateException refusal) {
            System.out.println(refusal.getMessage());
        }
    }
}
