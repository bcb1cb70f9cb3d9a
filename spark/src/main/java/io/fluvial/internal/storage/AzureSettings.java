package io.fluvial.internal.storage;

import io.fluvial.internal.engine.Errors;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Translates the settings of ABFS and WASB. Names here lack their {@code fs.azure.}. */
final class AzureSettings {
  private static final Pattern TOKEN_ENDPOINT =
      Pattern.compile("(https://[^/]+)/([^/]+)/oauth2(/v2\\.0)?/token/?");
  private static final String OAUTH_PACKAGE = "org.apache.hadoop.fs.azurebfs.oauth2.";
  private static final String OAUTH_PROVIDER = "account.oauth.provider.type";
  private static final String CLIENT_ID = "account.oauth2.client.id";

  private final HadoopSettings hadoop;
  private final Address address;
  private final StoreOptions options;
  private final String container;
  private final String account;

  AzureSettings(HadoopSettings hadoop, Address address, StoreOptions options) {
    if (!address.authority().matches("[^@]+@[^@]+")) {
      throw Errors.invalid(
          "%s names no container. Write %s://CONTAINER@ACCOUNT.%s.core.windows.net/PATH.",
          address.engineUri(), address.scheme(), address.scheme().startsWith("a") ? "dfs" : "blob");
    }
    this.hadoop = hadoop;
    this.address = address;
    this.options = options;
    container = address.authority().split("@")[0];
    account = address.host().split("\\.")[0];
  }

  StoreOptions translate() {
    boolean isAbfs = address.scheme().startsWith("abfs");
    if (isAbfs) {
      refuseClientKeys();
      translateEndpoint();
    }
    if (!options.hasOwnIdentity()) {
      refuseIfSet("account.keyprovider", ".*\\.SimpleKeyProvider");
      if (isAbfs) {
        translateAbfsIdentity();
      } else {
        translateWasbIdentity();
      }
    }
    return options;
  }

  private void refuseClientKeys() {
    for (String name : List.of(
             "encryption.encoded.client-provided-key", "encryption.context.provider.type",
             "client-provided-encryption-key")) {
      if (secret(name).isPresent()) {
        throw HadoopSettings.refusal(
            "fs.azure." + name, "Let the storage account manage the table's encryption.");
      }
    }
  }

  private void translateEndpoint() {
    boolean isSecure =
        address.scheme().equals("abfss") || hadoop.flag(true, names("always.use.https"));
    hadoop.text(names("abfs.endpoint"))
        .filter(endpoint -> endpoint.contains(":"))
        .map(endpoint -> (isSecure ? "https://" : "http://") + endpoint + "/" + account)
        .ifPresent(url -> options.put("azure_storage_endpoint", url));
  }

  private void translateAbfsIdentity() {
    refuseIfSet("enable.delegation.token", "(?i)false");
    String kind = hadoop.text(names("account.auth.type")).orElse("SharedKey");
    switch (kind.toLowerCase(Locale.ROOT)) {
      case "sharedkey" -> putSecret("azure_storage_account_key", secret("account.key"));
      case "sas" -> {
        refuseIfSet("sas.token.provider.type", ".*\\.FixedSASTokenProvider");
        putSecret("azure_storage_sas_token", Optional.of(required("sas.fixed.token")));
      }
      case "oauth" -> translateOauth();
      default -> throw refusal("account.auth.type");
    }
  }

  private void translateOauth() {
    Optional<String> provider = hadoop.text(names(OAUTH_PROVIDER));
    switch (provider.orElseThrow(() -> missing(OAUTH_PROVIDER))) {
      case OAUTH_PACKAGE + "ClientCredsTokenProvider" -> {
        Matcher endpoint = TOKEN_ENDPOINT.matcher(required("account.oauth2.client.endpoint"));
        if (!endpoint.matches()) {
          throw HadoopSettings.refusal(
              "fs.azure.account.oauth2.client.endpoint",
              "Give an address like https://login.microsoftonline.com/TENANT/oauth2/token.");
        }
        options.put("azure_authority_host", endpoint.group(1));
        options.put("azure_tenant_id", endpoint.group(2));
        options.put("azure_client_id", required(CLIENT_ID));
        options.put("azure_client_secret", required("account.oauth2.client.secret"));
      }
      case OAUTH_PACKAGE + "WorkloadIdentityTokenProvider" -> {
        options.put("azure_authority_host", secret("account.oauth2.msi.authority"));
        options.put("azure_tenant_id", required("account.oauth2.msi.tenant"));
        options.put("azure_client_id", required(CLIENT_ID));
        options.put(
            "azure_federated_token_file",
            secret("account.oauth2.token.file")
                .orElse("/var/run/secrets/azure/tokens/azure-identity-token"));
      }
      case OAUTH_PACKAGE + "MsiTokenProvider" -> {
        refuseIfSet(
            "account.oauth2.msi.endpoint",
            "http://169\\.254\\.169\\.254/metadata/identity/oauth2/token");
        options.put("azure_token_credentials", "ManagedIdentityCredential");
        options.put("azure_client_id", secret(CLIENT_ID));
      }
      default -> throw refusal(OAUTH_PROVIDER);
    }
  }

  private void translateWasbIdentity() {
    refuseIfSet("secure.mode", "(?i)false");
    refuseIfSet("authorization", "(?i)false");
    Optional<String> sas = hadoop.secret("fs.azure.sas." + container + "." + address.host());
    Optional<String> key = hadoop.secret("fs.azure.account.key." + address.host());
    if (sas.isPresent()) {
      putSecret("azure_storage_sas_token", sas);
    } else if (key.isPresent()) {
      putSecret("azure_storage_account_key", key);
    } else {
      options.put("azure_skip_signature", "true"); // That is how WASB reads a public container.
    }
  }

  /** With its account's name, so that the engine shows it to no other account. */
  private void putSecret(String key, Optional<String> secret) {
    options.put(key, secret);
    options.put("azure_storage_account_name", secret.map(present -> account));
  }

  /** The container's own, the account's, and the general one. */
  private String[] names(String name) {
    String general = "fs.azure." + name;
    return new String[] {
        general + "." + container + "." + address.host(), general + "." + address.host(), general};
  }

  private Optional<String> secret(String name) {
    return hadoop.secret(names(name));
  }

  private String required(String name) {
    return secret(name).orElseThrow(() -> missing(name));
  }

  private RuntimeException missing(String name) {
    return Errors.invalid(
        "the way of signing in to %s needs Hadoop's setting fs.azure.%s. Set it.", address.host(),
        name);
  }

  private void refuseIfSet(String name, String harmless) {
    hadoop.refuseIfSet(harmless, StoreOptions.IDENTITY_REMEDY, names(name));
  }

  private RuntimeException refusal(String name) {
    String setting = hadoop.firstSet(names(name)).orElseThrow();
    return HadoopSettings.refusal(
        setting + "=" + hadoop.text(setting).orElse(""), StoreOptions.IDENTITY_REMEDY);
  }
}
