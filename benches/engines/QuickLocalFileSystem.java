import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;

/**
 * Maven has no native library for Hadoop, which then starts `ls` to learn each file's owner. This asks the system, as
 * an installed Hadoop would, so that the benchmark does not count those processes against it.
 */
public class QuickLocalFileSystem extends LocalFileSystem {
    public QuickLocalFileSystem() {
        super(new Raw());
    }

    private static class Raw extends RawLocalFileSystem {
        @Override
        public FileStatus getFileStatus(Path path) throws IOException {
            PosixFileAttributes found;
            try {
                found = Files.readAttributes(pathToFile(path).toPath(), PosixFileAttributes.class);
            } catch (NoSuchFileException missing) {
                throw new FileNotFoundException(path.toString());
            }
            FsPermission mode = FsPermission.valueOf("-" + PosixFilePermissions.toString(found.permissions()));
            return new FileStatus(found.size(), found.isDirectory(), 1, getDefaultBlockSize(path),
                found.lastModifiedTime().toMillis(), 0, mode, found.owner().getName(), found.group().getName(),
                makeQualified(path));
        }
    }
}
