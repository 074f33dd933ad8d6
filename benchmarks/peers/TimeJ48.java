// Fits twice on the first rows of table.csv, and reports the second fit. Argument: how many rows.
import java.io.File;
import weka.classifiers.trees.J48;
import weka.core.Instances;
import weka.core.converters.CSVLoader;

public class TimeJ48 {
    public static void main(String[] arguments) throws Exception {
        CSVLoader loader = new CSVLoader();
        loader.setSource(new File("table.csv"));
        Instances table = loader.getDataSet();
        table.setClassIndex(table.numAttributes() - 1);
        int rows = Integer.parseInt(arguments[0]);
        Instances training = new Instances(table, 0, rows);
        System.out.println("fitting");
        J48 tree = new J48();
        tree.buildClassifier(training);
        long start = System.nanoTime();
        tree.buildClassifier(training);
        StringBuilder printed = new StringBuilder().append((System.nanoTime() - start) / 1e9);
        printed.append(' ').append(tree.measureNumLeaves());
        for (int row = rows; row < table.numInstances(); row++) {
            int label = (int) tree.classifyInstance(table.instance(row));
            printed.append(' ').append(table.classAttribute().value(label).substring(1));
        }
        System.out.println(printed);
    }
}
