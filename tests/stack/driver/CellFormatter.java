import java.util.Properties;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.serde2.DefaultFetchFormatter;
import org.apache.hadoop.hive.serde2.SerDeException;

/** Hive's usual result format, but with a separator that lets a cell hold a tab. */
public class CellFormatter extends DefaultFetchFormatter<Object> {
    static final char SEPARATOR = 31;

    @Override
    public void initialize(Configuration conf, Properties properties) throws SerDeException {
        Properties changed = new Properties();
        changed.putAll(properties);
        changed.setProperty("serialization.format", Integer.toString(SEPARATOR));
        super.initialize(conf, changed);
    }
}
