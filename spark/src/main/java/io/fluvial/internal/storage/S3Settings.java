package io.fluvial.internal.storage;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** Translates S3A's settings. Names here lack their {@code fs.s3a.}. */
final class S3Settings {
  private static final String REMOVE = "Unset it, if the table can do without.";
  /** Each matters unless it is false. */
  private static final List<String> UNSUPPORTED = List.of(
      "accesspoint.arn", "accesspoint.required", "access.grants.enabled", "acl.default",
      "encryption.context", "endpoint.fips", "custom.signers", "http.signer.enabled",
      "s3.client.factory.impl", "proxy.domain");

  private final HadoopSettings hadoop;
  private final String bucket;
  private final StoreOptions options;

  S3Settings(HadoopSettings hadoop, Address address, StoreOptions options) {
    this.hadoop = hadoop;
    this.bucket = address.authority();
    this.options = options;
  }

  /** On Amazon EMR, s3:// has settings of its own. */
  static void refuseEmrfs(HadoopSettings hadoop) {
    for (String name : List.of(
             "cse.enabled", "enableServerSideEncryption", "customAWSCredentialsProvider",
             "canned.acl", "authorization.roleMapping")) {
      hadoop.refuseIfSet("(?i)false", "Use s3a:// with its settings fs.s3a.*.", "fs.s3." + name);
    }
  }

  StoreOptions translate() {
    for (String name : UNSUPPORTED) {
      hadoop.refuseIfSet("(?i)false|private|.*\\.DefaultS3ClientFactory", REMOVE, names(name));
    }
    hadoop.refuseIfSet("AWS(S3V)?4SignerType", REMOVE, names("signing-algorithm"));
    text("security.credential.provider.path").ifPresent(hadoop::preferProviders);
    translateEndpoint();
    translateProxy();
    if (!options.hasOwn("aws_server_side_encryption")) {
      translateEncryption();
    }
    if (!options.hasOwnIdentity()) {
      new S3Credentials(hadoop, this, options).translate();
    }
    if (hadoop.flag(false, names("requester.pays.enabled"))) {
      options.put("aws_request_payer", "true");
    }
    if (!hadoop.flag(true, names("multiobjectdelete.enable"))) {
      options.put("aws_disable_bulk_delete", "true");
    }
    return options;
  }

  /** The bucket's own, and then the general one. */
  String[] names(String name) {
    return new String[] {"fs.s3a.bucket." + bucket + "." + name, "fs.s3a." + name};
  }

  Optional<String> text(String name) {
    return hadoop.text(names(name));
  }

  Optional<String> secret(String name) {
    return bucketSecret(name).or(() -> hadoop.secret("fs.s3a." + name));
  }

  private Optional<String> bucketSecret(String name) {
    return hadoop.secret(names(name)[0], names("fs.s3a." + name)[0]);
  }

  private void translateEndpoint() {
    options.put("aws_region", text("endpoint.region"));
    // The engine finds a bucket's region by itself, which Amazon's central address would prevent.
    Optional<String> endpoint =
        text("endpoint").filter(given -> !given.matches("(https?://)?s3\\.amazonaws\\.com/?"));
    String scheme = hadoop.flag(true, names("connection.ssl.enabled")) ? "https://" : "http://";
    options.put("aws_endpoint_url", endpoint.map(at -> at.contains("://") ? at : scheme + at));
    if (hadoop.flag(false, names("path.style.access"))) {
      options.put("aws_virtual_hosted_style_request", "false");
    } else if (endpoint.isPresent() && !options.hasOwn("aws_endpoint_url")) {
      boolean fitsHost = bucket.matches("[a-z0-9-]+")
          && !endpoint.get().matches("(\\w+://)?([\\d.]+|\\[.*\\]|localhost)(:\\d+)?(/.*)?");
      options.put("aws_virtual_hosted_style_request", String.valueOf(fitsHost));
    }
  }

  private void translateProxy() {
    text("proxy.host").ifPresent(host -> {
      boolean isSecure = hadoop.flag(false, names("proxy.ssl.enabled"));
      String login =
          secret("proxy.username")
              .map(user -> escape(user) + ":" + escape(secret("proxy.password").orElse("")) + "@")
              .orElse("");
      String port = text("proxy.port").orElse(isSecure ? "443" : "80");
      options.put("proxy_url", (isSecure ? "https://" : "http://") + login + host + ":" + port);
    });
  }

  private static String escape(String text) {
    return URLEncoder.encode(text, UTF_8).replace("+", "%20");
  }

  private void translateEncryption() {
    Optional<String> algorithm =
        newOrOld("encryption.algorithm", "server-side-encryption-algorithm");
    if (algorithm.isEmpty()) {
      return;
    }
    Optional<String> key = newOrOld("encryption.key", "server-side-encryption.key");
    String kind = switch (algorithm.get().toUpperCase(Locale.ROOT)) {
      case "AES256" -> "AES256";
      case "SSE-KMS" -> "aws:kms";
      case "DSSE-KMS" -> "aws:kms:dsse";
      case "SSE-C" -> "sse-c";
      default ->
        throw HadoopSettings.refusal(
            "fs.s3a.encryption.algorithm",
            "It does not encrypt on the client. Choose from AES256, SSE-KMS, DSSE-KMS and SSE-C.");
    };
    options.put("aws_server_side_encryption", kind);
    // The engine refuses a key that does not go with the kind.
    options.put(kind.equals("sse-c") ? "aws_sse_customer_key_base64" : "aws_sse_kms_key_id", key);
  }

  private Optional<String> newOrOld(String name, String oldName) {
    return bucketSecret(name)
        .or(() -> bucketSecret(oldName))
        .or(() -> hadoop.secret("fs.s3a." + name, "fs.s3a." + oldName));
  }
}
