package io.fluvial.internal.storage;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.hadoop.security.SecurityUtil;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.token.Token;

/** Hands the engine those of Hadoop's properties from which it finds the name nodes' web ports. */
final class HdfsSettings {
  private static final String RPC = "dfs.namenode.rpc-address";
  private static final String POLICY = "dfs.http.policy";
  /** With Hadoop's defaults, in which 0.0.0.0 stands for the name node's host. */
  private static final Map<String, String> WEB_ADDRESSES = Map.of(
      "dfs.namenode.http-address", "0.0.0.0:9870", "dfs.namenode.https-address", "0.0.0.0:9871");
  private static final Set<String> TOKEN_KINDS =
      Set.of("HDFS_DELEGATION_TOKEN", "WEBHDFS delegation", "SWEBHDFS delegation");

  private final HadoopSettings hadoop;
  private final Address address;
  private final StoreOptions options;

  HdfsSettings(HadoopSettings hadoop, Address address, StoreOptions options) {
    this.hadoop = hadoop;
    this.address = address;
    this.options = options;
  }

  static boolean isNameService(String name, HadoopSettings hadoop) {
    return hadoop.text("dfs.ha.namenodes." + name, RPC + "." + name).isPresent();
  }

  StoreOptions translate() {
    hadoop.matching("^dfs\\.(ha\\.namenodes\\.|namenode\\.(rpc-address|https?-address\\.))")
        .forEach(options::put);
    for (String name : List.of(POLICY, "fs.permissions.umask-mode")) {
      options.put(name, hadoop.text(name));
    }
    // The general address must not lead a path of another cluster to this one.
    WEB_ADDRESSES.forEach((name, otherwise) -> {
      String web = hadoop.text(name).orElse(otherwise);
      if (isConfigured(web)) {
        options.put(name, web);
      }
    });
    if (address.scheme().equals("hdfs") && !options.hasOwn("hdfs_endpoint")) {
      keepEncrypted();
    }
    if (!options.hasOwnIdentity()) {
      translateIdentity();
    }
    return options;
  }

  /** Whether the configuration speaks of the table's name node. */
  private boolean isConfigured(String web) {
    URI usual = hadoop.defaultFileSystem();
    Optional<String> usualNode = Optional.ofNullable(usual.getAuthority())
                                     .filter(any -> "hdfs".equalsIgnoreCase(usual.getScheme()));
    if (isNameService(address.host(), hadoop) || usualNode.filter(this::isTableNode).isPresent()) {
      return true;
    }
    Map<String, String> nodes = hadoop.matching("^" + RPC);
    return nodes.values().stream().anyMatch(this::isTableNode)
        || (usualNode.isEmpty() && !nodes.containsKey(RPC) && web.startsWith(address.host() + ":"));
  }

  private boolean isTableNode(String authority) {
    return Address.canonicalNameNode(authority.strip(), hadoop).equals(address.authority());
  }

  /** What Hadoop's own client would encrypt must not go over plain HTTP. */
  private void keepEncrypted() {
    for (String name : List.of(
             "hadoop.rpc.protection", "dfs.data.transfer.protection",
             "dfs.encrypt.data.transfer")) {
      if (hadoop.text(name).filter(value -> value.matches("(?i)privacy|true")).isEmpty()) {
        continue;
      }
      if (hadoop.text(POLICY).orElse("HTTP_ONLY").equalsIgnoreCase("HTTP_ONLY")) {
        throw HadoopSettings.refusal(
            name,
            "It reaches HDFS over WebHDFS, which " + POLICY + " leaves unencrypted. Use HTTPS, "
                + "or give the address in " + StoreOptions.PREFIX + "hdfs_endpoint.");
      }
      options.put(POLICY, "HTTPS_ONLY");
    }
  }

  /** Executors may run as another user of their machines. */
  private void translateIdentity() {
    UserGroupInformation user = HadoopSettings.currentUser();
    UserGroupInformation real = user.getRealUser() == null ? user : user.getRealUser();
    String kind = hadoop.text("hadoop.security.authentication").orElse("simple");
    Optional<String> token = kind.equalsIgnoreCase("kerberos") ? tokenOf(user) : Optional.empty();
    if (token.isPresent()) {
      options.put("hdfs_delegation_token", token);
      return;
    }
    if (real.isFromKeytab() && System.getenv("KRB5_CLIENT_KTNAME") == null) {
      throw HadoopSettings.refusal(
          "spark.kerberos.keytab",
          "Spark holds no delegation token for " + address.authority() + ". Add it to "
              + "spark.kerberos.access.hadoopFileSystems, or name the keytab in the variable "
              + "KRB5_CLIENT_KTNAME.");
    }
    options.put("hadoop.security.authentication", kind);
    options.put("hdfs_user", real.getShortUserName());
    if (real != user) {
      options.put("hdfs_proxy_user", user.getShortUserName());
    }
  }

  private Optional<String> tokenOf(UserGroupInformation user) {
    String service;
    if (isNameService(address.host(), hadoop)) {
      boolean hasFailover = hadoop.text("dfs.ha.namenodes." + address.host()).isPresent();
      service = hasFailover ? "ha-" + address.scheme() + ":" + address.host()
                            : serviceOf(hadoop.text(RPC + "." + address.host()).orElseThrow());
    } else {
      service = serviceOf(address.authority());
    }
    try {
      for (Token<?> token : user.getCredentials().getAllTokens()) {
        if (TOKEN_KINDS.contains(token.getKind().toString())
            && token.getService().toString().equals(service)) {
          return Optional.of(token.encodeToUrlString());
        }
      }
      return Optional.empty();
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  private String serviceOf(String authority) {
    int port = Map.of("hdfs", 8020, "webhdfs", 9870, "swebhdfs", 9871).get(address.scheme());
    return SecurityUtil.buildDTServiceName(URI.create("hdfs://" + authority), port);
  }
}
