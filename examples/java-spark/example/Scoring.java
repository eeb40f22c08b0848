package example;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import pyboof.ArrowTensor;
import pyboof.ElementType;
import pyboof.Python;
import scala.Tuple2;

/**
 * Scores a DataFrame with scikit-learn, inside Spark's executors. Every machine needs a Python that has pyboof and
 * scikit-learn. The input has the columns id and features, the latter with 1,024 floats in each row.
 *
 * <pre>
 * javac -cp "$(pyboof classpath):$SPARK_HOME/jars/*" example/Scoring.java
 * jar cf scoring.jar example python
 * spark-submit --class example.Scoring --jars "$(pyboof classpath | tr : ,)" \
 *     --conf spark.executorEnv.PYBOOF_PYTHON=/path/to/python scoring.jar in.parquet out.parquet
 * </pre>
 */
public final class Scoring {
    private static final int FEATURES = 1024;
    private static final int BATCH_ROWS = 512;

    /** What python/churn.py does. */
    interface Churn {
        double[] chances(ArrowTensor rows);
    }

    /** One row of input. Spark fills a bean's float[] in one step, where a Row would box every number. */
    public static final class Customer {
        private long id;
        private float[] features;

        public long getId() {
            return id;
        }

        public void setId(long id) {
            this.id = id;
        }

        public float[] getFeatures() {
            return features;
        }

        public void setFeatures(float[] features) {
            this.features = features;
        }
    }

    private Scoring() {
    }

    public static void main(String[] args) {
        SparkSession spark = SparkSession.builder().appName("scoring").getOrCreate();
        score(spark.read().parquet(args[0])).write().parquet(args[1]);
        spark.stop();
    }

    public static Dataset<Row> score(Dataset<Row> customers) {
        // The closure holds this. It is serialized as the module's name, and each executor imports that.
        Churn churn = Python.module("churn").as(Churn.class);
        MapPartitionsFunction<Customer, Tuple2<Long, Double>> inBatches = rows -> {
            ArrowTensor batch = ArrowTensor.allocate(ElementType.FLOAT32, BATCH_ROWS, FEATURES);
            return Stream.generate(() -> scoreNext(churn, rows, batch)).takeWhile(scores -> !scores.isEmpty())
                    .flatMap(List::stream).iterator();
        };
        return customers.as(Encoders.bean(Customer.class))
                .mapPartitions(inBatches, Encoders.tuple(Encoders.LONG(), Encoders.DOUBLE())).toDF("id", "chance");
    }

    private static List<Tuple2<Long, Double>> scoreNext(Churn churn, Iterator<Customer> rows, ArrowTensor batch) {
        List<Long> ids = new ArrayList<>();
        while (ids.size() < BATCH_ROWS && rows.hasNext()) {
            Customer row = rows.next();
            if (row.features == null || row.features.length != FEATURES) {
                throw new IllegalArgumentException("customer " + row.id + " does not have " + FEATURES + " features.");
            }
            batch.floatBuffer().put(ids.size() * FEATURES, row.features);
            ids.add(row.id);
        }
        List<Tuple2<Long, Double>> scores = new ArrayList<>();
        if (!ids.isEmpty()) {
            for (double chance : churn.chances(batch.slice(0, 0, ids.size()))) {
                scores.add(new Tuple2<>(ids.get(scores.size()), chance));
            }
        }
        return scores;
    }
}
