import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStoreClient;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.token.Token;
import org.apache.hadoop.security.token.TokenIdentifier;

/** The program behind `stack token`. Its arguments are the file's URI, and whether to ask the metastore too. */
public final class WriteTokens {
    /** The name under which Spark passes this token to its tasks. */
    private static final Text METASTORE_ALIAS = new Text("hive.server2.delegation.token");

    private WriteTokens() {}

    public static void main(String[] arguments) throws Exception {
        HiveConf conf = new HiveConf();
        String user = UserGroupInformation.getCurrentUser().getShortUserName();
        Credentials credentials = new Credentials();
        FileSystem.get(conf).addDelegationTokens(user, credentials);
        if (Boolean.parseBoolean(arguments[1])) {
            credentials.addToken(METASTORE_ALIAS, metastoreToken(conf, user));
        }
        Path file = new Path(arguments[0]);
        // The usual local file system would leave a checksum file beside it.
        conf.set("fs.file.impl", "org.apache.hadoop.fs.RawLocalFileSystem");
        conf.setBoolean("fs.file.impl.disable.cache", true);
        credentials.writeTokenStorageFile(file, conf);
    }

    private static Token<TokenIdentifier> metastoreToken(HiveConf conf, String user) throws Exception {
        try (HiveMetaStoreClient client = new HiveMetaStoreClient(conf)) {
            Token<TokenIdentifier> token = new Token<>();
            token.decodeFromUrlString(client.getDelegationToken(user, user));
            return token;
        }
    }
}
