import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.StringJoiner;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.SafeModeAction;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.hdfs.security.token.delegation.DelegationTokenIdentifier;
import org.apache.hadoop.hdfs.security.token.delegation.DelegationTokenSecretManager;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.hdfs.server.namenode.NameNodeAdapter;
import org.apache.hadoop.http.HttpServer2;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.security.token.Token;

/**
 * A real HDFS on loopback, configured by the files on its class path. It answers each line of its
 * input with one line, and ends with its input. tests/stores/hdfs_cluster.py drives it.
 */
public final class Cluster {
  private final MiniDFSCluster cluster;
  private int active = 0;

  private Cluster(File folder, int dataNodes) throws Exception {
    Configuration conf = new HdfsConfiguration();
    MiniDFSCluster.Builder builder = new MiniDFSCluster.Builder(conf, folder);
    String service = conf.get("dfs.nameservices");
    if (service != null) {
      builder.nnTopology(
          new MiniDFSNNTopology().addNameservice(new MiniDFSNNTopology.NSConf(service)
                                                     .addNN(new MiniDFSNNTopology.NNConf("nn0"))
                                                     .addNN(new MiniDFSNNTopology.NNConf("nn1"))));
    }
    cluster = builder.numDataNodes(dataNodes).build();
    if (service != null) {
      cluster.transitionToActive(active);
    }
    cluster.waitActive();
    files().setPermission(new Path("/"), new FsPermission((short) 0777));
  }

  private DistributedFileSystem files() throws Exception {
    return cluster.getFileSystem(active);
  }

  private DelegationTokenSecretManager tokens() {
    return NameNodeAdapter.getDtSecretManager(cluster.getNamesystem(active));
  }

  /** "RPC,WEB" for each name node. */
  private String ports() {
    StringJoiner ports = new StringJoiner(" ");
    for (int i = 0; i < cluster.getNumNameNodes(); ++i) {
      NameNode node = cluster.getNameNode(i);
      boolean secure = node.getHttpsAddress() != null;
      int web = (secure ? node.getHttpsAddress() : node.getHttpAddress()).getPort();
      ports.add(cluster.getNameNodePort(i) + "," + web);
    }
    return ports.toString();
  }

  private static int startHttpFs() throws Exception {
    HttpServer2 server = new HttpServer2.Builder()
                             .setName("webhdfs")
                             .setConf(new Configuration())
                             .addEndpoint(URI.create("http://127.0.0.1:0"))
                             .build();
    server.start();
    return server.getConnectorAddress(0).getPort();
  }

  private String run(String[] words) throws Exception {
    switch (words[0]) {
      case "ports" -> {
        return ports();
      }
      case "httpfs" -> {
        return Integer.toString(startHttpFs());
      }
      case "token" -> {
        Text user = new Text(words[1]);
        return new Token<>(new DelegationTokenIdentifier(user, user, null), tokens())
            .encodeToUrlString();
      }
      case "count-tokens" -> {
        return Long.toString(tokens().getCurrentTokensSize());
      }
      case "forget-tokens" -> {
        tokens().stopThreads();
        tokens().reset();
        tokens().startThreads();
      }
      case "activate" -> {
        active = Integer.parseInt(words[1]);
        cluster.transitionToActive(active);
      }
      case "standby" -> cluster.transitionToStandby(Integer.parseInt(words[1]));
      case "stop" -> cluster.shutdownNameNode(Integer.parseInt(words[1]));
      case "restart" -> cluster.restartNameNode(Integer.parseInt(words[1]), false);
      case "owner" -> {
        return files().getFileStatus(new Path(words[1])).getOwner();
      }
      case "safe-mode" -> files().setSafeMode(SafeModeAction.valueOf(words[1]));
      case "quota" ->
        files().setQuota(new Path(words[1]), Long.parseLong(words[2]), Long.parseLong(words[3]));
      default -> throw new IllegalArgumentException("there is no command " + words[0]);
    }
    return "done";
  }

  public static void main(String[] arguments) {
    int status = 0;
    try {
      Cluster cluster = new Cluster(new File(arguments[0]), Integer.parseInt(arguments[1]));
      BufferedReader input =
          new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        System.out.println(cluster.run(line.split(" ")));
      }
    } catch (Throwable failure) {
      failure.printStackTrace();
      status = 1;
    }
    // Hadoop's threads would keep the process alive, and its data is not wanted.
    Runtime.getRuntime().halt(status);
  }
}
