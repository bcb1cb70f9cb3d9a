package io.fluvial.internal.storage;

import io.fluvial.internal.engine.Errors;
import java.util.EnumSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/**
 * Translates S3A's list of credential providers. Only keys that the user gave travel to executors.
 * All other credentials are found, and renewed, by each process for itself.
 */
final class S3Credentials {
  private static final String PROVIDERS = "aws.credentials.provider";
  private static final String CALLERS = "assumed.role.credentials.provider";

  /** Where the engine's chain looks. */
  private enum Source { VARIABLES, PROFILE, WEB_IDENTITY, MACHINE }

  private final HadoopSettings hadoop;
  private final S3Settings settings;
  private final StoreOptions options;

  S3Credentials(HadoopSettings hadoop, S3Settings settings, StoreOptions options) {
    this.hadoop = hadoop;
    this.settings = settings;
    this.options = options;
  }

  void translate() {
    for (String name : List.of("delegation.token.binding", PROVIDERS + ".mapping")) {
      hadoop.refuseIfSet("", StoreOptions.IDENTITY_REMEDY, settings.names(name));
    }
    translate(PROVIDERS);
  }

  /** As in S3A, the first provider that has credentials counts. */
  private void translate(String list) {
    if (!hadoop.isChosen(settings.names(list)) || settings.text(list).isEmpty()) {
      putKeys(true);
      return;
    }
    String setting = hadoop.firstSet(settings.names(list)).orElseThrow();
    Set<Source> sources = EnumSet.noneOf(Source.class);
    for (String provider : settings.text(list).orElseThrow().split("[,\\s]+")) {
      // The classes of AWS's two SDKs are told by their last names.
      boolean isStandard =
          provider.matches("(org\\.apache\\.hadoop|com\\.amazonaws|software\\.amazon)\\..*");
      String name = isStandard ? provider.substring(provider.lastIndexOf('.') + 1) : provider;
      // Whether a machine has credentials is known only there, so nothing can stand in for them.
      boolean isReached = sources.isEmpty()
          || (sources.equals(Set.of(Source.VARIABLES)) && !hasVariable("AWS_ACCESS_KEY_ID"));
      switch (name) {
        case "" -> {
        }
        case "TemporaryAWSCredentialsProvider" -> {
          if (isReached && settings.secret("session.token").isPresent() && putKeys(true)) {
            return;
          }
        }
        case "SimpleAWSCredentialsProvider" -> {
          if (isReached && putKeys(false)) {
            return;
          }
        }
        case "AnonymousAWSCredentialsProvider", "AnonymousCredentialsProvider" -> {
          if (isReached) {
            options.put("aws_skip_signature", "true");
            return;
          }
        }
        case "AssumedRoleCredentialProvider" -> {
          if (isReached && list.equals(PROVIDERS)) {
            putRole();
            return;
          }
        }
        default -> sources.addAll(sourcesOf(name, setting + "=" + provider));
      }
    }
    narrowChain(sources, setting);
  }

  private static Set<Source> sourcesOf(String name, String setting) {
    return switch (name) {
      case "DefaultCredentialsProvider", "DefaultAWSCredentialsProviderChain" ->
        EnumSet.allOf(Source.class);
      case "EnvironmentVariableCredentialsProvider" -> Set.of(Source.VARIABLES);
      case "ProfileCredentialsProvider", "ProfileAWSCredentialsProvider" -> Set.of(Source.PROFILE);
      case "WebIdentityTokenCredentialsProvider", "WebIdentityTokenFileCredentialsProvider" ->
        Set.of(Source.WEB_IDENTITY);
      case "IAMInstanceCredentialsProvider", "InstanceProfileCredentialsProvider",
          "ContainerCredentialsProvider", "EC2ContainerCredentialsProviderWrapper" ->
        Set.of(Source.MACHINE);
      default -> throw HadoopSettings.refusal(setting, StoreOptions.IDENTITY_REMEDY);
    };
  }

  /** Keeps the engine's chain from an identity that the list leaves out. */
  private void narrowChain(Set<Source> sources, String setting) {
    if (sources.isEmpty()) {
      throw Errors.invalid(
          "no provider of %s has credentials. Set fs.s3a.access.key and fs.s3a.secret.key, and "
              + "for temporary ones fs.s3a.session.token.",
          setting);
    }
    if (!sources.contains(Source.MACHINE)) {
      options.put("aws_ec2_metadata_disabled", "true");
    }
    if (sources.contains(Source.PROFILE)) {
      options.put("aws_shared_credentials_file", settings.text("auth.profile.file"));
      options.put("aws_profile", settings.text("auth.profile.name"));
    } else {
      options.put("aws_shared_credentials_file", "/dev/null");
      options.put("aws_config_file", "/dev/null");
    }
    String unwanted = null;
    if (hasVariable("AWS_ACCESS_KEY_ID")) {
      unwanted = sources.contains(Source.VARIABLES) ? null : "AWS_ACCESS_KEY_ID";
    } else if (hasVariable("AWS_WEB_IDENTITY_TOKEN_FILE")) {
      unwanted = sources.contains(Source.WEB_IDENTITY) ? null : "AWS_WEB_IDENTITY_TOKEN_FILE";
    }
    if (unwanted != null && sources.contains(Source.PROFILE)) {
      // A profile that is named shuts the variables out.
      String usual = Objects.toString(System.getenv("AWS_PROFILE"), "default");
      options.put("aws_profile", settings.text("auth.profile.name").orElse(usual));
    } else if (unwanted != null) {
      throw HadoopSettings.refusal(
          setting,
          "It would take the credentials of the variable " + unwanted + " first. Unset that.");
    }
  }

  private boolean putKeys(boolean withToken) {
    Optional<String> id = settings.secret("access.key");
    Optional<String> secret = settings.secret("secret.key");
    if (id.isPresent() != secret.isPresent()) {
      throw Errors.invalid(
          "only one of fs.s3a.access.key and fs.s3a.secret.key is set. Set both, or neither.");
    }
    options.put("aws_access_key_id", id);
    options.put("aws_secret_access_key", secret);
    if (withToken && id.isPresent()) {
      options.put("aws_session_token", settings.secret("session.token"));
    }
    return id.isPresent();
  }

  private void putRole() {
    for (String name : List.of("assumed.role.policy", "assumed.role.external.id")) {
      hadoop.refuseIfSet("", StoreOptions.IDENTITY_REMEDY, settings.names(name));
    }
    Optional<String> role = settings.text("assumed.role.arn");
    if (role.isEmpty()) {
      throw Errors.invalid(
          "AssumedRoleCredentialProvider has no role. Set fs.s3a.assumed.role.arn.");
    }
    options.put("aws_iam_role_arn", role);
    options.put("aws_role_session_name", settings.text("assumed.role.session.name"));
    options.put(
        "aws_endpoint_url_sts",
        settings.text("assumed.role.sts.endpoint")
            .map(at -> at.contains("://") ? at : "https://" + at));
    translate(CALLERS);
  }

  private static boolean hasVariable(String name) {
    return !Objects.toString(System.getenv(name), "").isBlank();
  }
}
