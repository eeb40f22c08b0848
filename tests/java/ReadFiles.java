import java.io.IOException;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.List;
import pyboof.ArrowTensor;
import pyboof.arrow.TensorBatches;
import pyboof.arrow.TensorFiles;

/** Reads tensor files under plain java, where a test chooses the memory limits and the jars. */
public final class ReadFiles {
    private ReadFiles() {
    }

    public static void main(String[] args) throws IOException {
        if (args[0].equals("epochs")) {
            printMemoryAfterEpochs(Path.of(args[1]), Integer.parseInt(args[2]));
        } else {
            List.of(args).subList(1, args.length).forEach(name -> printSumAndSize(Path.of(name)));
        }
    }

    /** Adds up the first element of each batch, and then reads the file whole. */
    private static void printSumAndSize(Path path) {
        try (TensorBatches batches = TensorFiles.batches(path, null, 100)) {
            long sum = 0;
            for (ArrowTensor batch : batches) {
                sum += batch.getLong(0, 0);
            }
            System.out.println(sum);
            System.out.println(TensorFiles.read(path, null).size());
        } catch (IOException | RuntimeException error) {
            System.out.println(error);
        }
    }

    private static void printMemoryAfterEpochs(Path path, int epochs) throws IOException {
        for (int epoch = 0; epoch < epochs; epoch++) {
            TensorFiles.batches(path, null, 1).forEach(ArrowTensor::size);
        }
        List<BufferPoolMXBean> pools = ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class);
        System.out.println(pools.stream().mapToLong(BufferPoolMXBean::getMemoryUsed).sum());
    }
}
