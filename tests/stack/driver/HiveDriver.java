import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.ql.Driver;
import org.apache.hadoop.hive.ql.QueryPlan;
import org.apache.hadoop.hive.ql.session.SessionState;

/** The program behind `stack hive`, whose help describes its input and output. One source for Hive 2.3 to 4. */
public final class HiveDriver {
    private static final Pattern SET = Pattern.compile("(?is)set\\s+([^=\\s]+)\\s*=\\s*(.*)");

    private final HiveConf conf = new HiveConf(SessionState.class);
    /** What each setting was before its first `set`, or null if it had no value. */
    private final Map<String, String> beforeSet = new HashMap<>();
    private final PrintStream output;

    private HiveDriver(PrintStream output) {
        this.output = output;
        conf.set("list.sink.output.formatter", CellFormatter.class.getName());
        SessionState.start(conf);
    }

    public static void main(String[] arguments) throws IOException {
        PrintStream output = new PrintStream(System.out, false, "UTF-8");
        // Hive and its libraries chatter on standard output.
        System.setOut(System.err);
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        int status = 1;
        try {
            status = new HiveDriver(output).answerAll(input) ? 0 : 1;
        } catch (RuntimeException | LinkageError error) {
            error.printStackTrace();
        } finally {
            // Hive leaves threads that would keep the JVM alive.
            System.exit(status);
        }
    }

    private boolean answerAll(BufferedReader input) throws IOException {
        boolean allSucceeded = true;
        for (String statement = read(input); statement != null; statement = read(input)) {
            try {
                execute(statement);
                output.println("\\ok");
            } catch (Exception | LinkageError error) {
                allSucceeded = false;
                output.println("\\failed " + escape(error.toString()));
            }
            output.flush();
        }
        return allSucceeded;
    }

    /** Returns null at the end of the input. */
    private static String read(BufferedReader input) throws IOException {
        StringBuilder lines = new StringBuilder();
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            lines.append(line).append('\n');
            if (line.trim().endsWith(";")) {
                return lines.substring(0, lines.lastIndexOf(";")).trim();
            }
        }
        String unterminated = lines.toString().trim();
        return unterminated.isEmpty() ? null : unterminated;
    }

    private void execute(String statement) throws Exception {
        Matcher setting = SET.matcher(statement);
        if (setting.matches()) {
            if (!beforeSet.containsKey(setting.group(1))) {
                beforeSet.put(setting.group(1), conf.getRaw(setting.group(1)));
            }
            conf.set(setting.group(1), setting.group(2));
            return;
        }
        if (statement.equalsIgnoreCase("reset")) {
            reset();
            return;
        }
        // A query's scratch files are named after its id, which some versions never renew themselves.
        conf.set("hive.query.id", QueryPlan.makeQueryId());
        Driver driver = new Driver(conf);
        try {
            requireSuccess(driver.run(statement));
            for (List<Object> rows = new ArrayList<>(); driver.getResults(rows); rows.clear()) {
                for (Object row : rows) {
                    output.println(escape(row.toString()).replace(CellFormatter.SEPARATOR, '\t'));
                }
            }
        } finally {
            driver.close();
            driver.destroy();
        }
    }

    private void reset() {
        beforeSet.forEach((name, value) -> {
            if (value == null) {
                conf.unset(name);
            } else {
                conf.set(name, value);
            }
        });
        beforeSet.clear();
    }

    /** Before Hive 4, failure is a code in the response; since then it is an exception, and the getter is gone. */
    private static void requireSuccess(Object response) throws ReflectiveOperationException {
        Object code;
        try {
            code = response.getClass().getMethod("getResponseCode").invoke(response);
        } catch (NoSuchMethodException sinceHive4) {
            return;
        }
        if (!code.equals(0)) {
            throw new IllegalStateException(
                    String.valueOf(response.getClass().getMethod("getErrorMessage").invoke(response)));
        }
    }

    private static String escape(String text) {
        return text.replace("\\", "\\\\").replace("\t", "\\t").replace("\n", "\\n").replace("\r", "\\r");
    }
}
