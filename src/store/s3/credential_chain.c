/* The sources of credentials, in order. One that is not set up succeeds and leaves them anonymous.
 */
#include "store/s3/credential_services.h"
#include "store/s3/profile.h"

#define MOST_CHAINED_ROLES 8

struct search {
    const struct s3_config *config;
    const struct json *settings;
    struct credentials *out;
};

void credentials_set(struct credentials *out, const char *access_key, const char *secret_key,
                     const char *token, const char *source)
{
    credentials_free(out);
    if (access_key && secret_key)
        *out = (struct credentials){.access_key = mem_strdup(access_key),
                                    .secret_key = mem_strdup(secret_key),
                                    .token = token && *token ? mem_strdup(token) : NULL,
                                    .source = source};
}

void credentials_apply(const struct credentials *credentials, const char *sigv4,
                       struct http_request *request, struct strings *headers)
{
    request->sigv4 = credentials->access_key ? sigv4 : NULL;
    request->access_key = credentials->access_key;
    request->secret_key = credentials->secret_key;
    if (credentials->token)
        strings_add_owned(headers, mem_printf("x-amz-security-token: %s", credentials->token));
}

static int use_keys(struct credentials *out, const char *access_key, const char *secret_key,
                    const char *token, const char *source, struct error *err)
{
    if (!access_key != !secret_key)
        return error_set(err, EACCES, "%s has %s", source,
                         access_key ? "an access key but no secret key"
                                    : "a secret key but no access key");
    credentials_set(out, access_key, secret_key, token, source);
    return 0;
}

/* "s3.<name>", else "client.<name>". */
static const char *s3_setting(const struct json *settings, const char *name)
{
    AUTO(free) char *specific = mem_printf("s3.%s", name);
    AUTO(free) char *general = mem_printf("client.%s", name);
    const char *text = setting_text(settings, specific);
    return text ? text : setting_text(settings, general);
}

static int from_settings(const struct search *search, struct error *err)
{
    const struct json *settings = search->settings;
    if (use_keys(search->out, s3_setting(settings, "access-key-id"),
                 s3_setting(settings, "secret-access-key"), s3_setting(settings, "session-token"),
                 "the catalog's configuration", err) < 0)
        return -1;
    if (search->out->access_key)
        credentials_expire_at(search->out, s3_setting(settings, "session-token-expires-at-ms"));
    return 0;
}

static int from_environment(const struct search *search, struct error *err)
{
    return use_keys(search->out, environment_text("AWS_ACCESS_KEY_ID"),
                    environment_text("AWS_SECRET_ACCESS_KEY"),
                    environment_text("AWS_SESSION_TOKEN"), "the environment", err);
}

static int from_web_identity(const struct search *search, struct error *err)
{
    const char *token_file = environment_text("AWS_WEB_IDENTITY_TOKEN_FILE");
    struct role role = {.arn = environment_text("AWS_ROLE_ARN"),
                        .session_name = environment_text("AWS_ROLE_SESSION_NAME")};
    if (!token_file)
        return 0;
    return credentials_from_web_identity(search->config, &role, token_file, search->out, err);
}

static int from_container(const struct search *search, struct error *err)
{
    if (!environment_text("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") &&
        !environment_text("AWS_CONTAINER_CREDENTIALS_FULL_URI"))
        return 0;
    return credentials_from_container(search->out, err);
}

/* Unlike the AWS tools, only when asked: away from EC2 its address belongs to somebody else. */
static int from_instance(const struct search *search, struct error *err)
{
    const char *disabled = environment_text("AWS_EC2_METADATA_DISABLED");
    if (!text_equal(disabled, "false"))
        return 0;
    return credentials_from_instance(search->out, err);
}

static int from_profile_keys(const struct search *search, const struct json *profile,
                             struct error *err)
{
    const char *command = setting_text(profile, "credential_process");
    const char *token = setting_text(profile, "aws_session_token");
    if (use_keys(search->out, setting_text(profile, "aws_access_key_id"),
                 setting_text(profile, "aws_secret_access_key"),
                 token ? token : setting_text(profile, "aws_security_token"), "the AWS profile",
                 err) < 0)
        return -1;
    if (search->out->access_key)
        return 0;
    if (command)
        return credentials_from_process(command, search->out, err);
    if (setting_text(profile, "sso_session") || setting_text(profile, "sso_start_url"))
        return error_set(err, EACCES,
                         "an SSO profile must be reached through another one with "
                         "credential_process = aws configure export-credentials --profile NAME");
    return 0;
}

static int from_credential_source(const struct search *search, const char *source,
                                  struct error *err)
{
    if (text_equal(source, "Environment"))
        return from_environment(search, err);
    if (text_equal(source, "EcsContainer"))
        return from_container(search, err);
    if (text_equal(source, "Ec2InstanceMetadata"))
        return credentials_from_instance(search->out, err);
    return error_set(err, EACCES,
                     "a profile with role_arn needs a source_profile, a web_identity_token_file, "
                     "or a credential_source of Environment, EcsContainer or Ec2InstanceMetadata");
}

static int from_named_profile(const struct search *search, const char *name, int depth,
                              struct error *err)
{
    if (depth > MOST_CHAINED_ROLES)
        return error_set(err, EACCES, "the source_profile settings around %s form a loop", name);
    AUTO(json_free) struct json *profile = aws_profile_load(search->config, name, err);
    if (!profile)
        return err->code == ENOENT && !depth && !search->config->profile_chosen ? 0 : -1;
    struct role role = {setting_text(profile, "role_arn"),
                        setting_text(profile, "role_session_name"),
                        setting_text(profile, "external_id")};
    const char *token_file = setting_text(profile, "web_identity_token_file");
    const char *parent = setting_text(profile, "source_profile");
    if (!role.arn)
        return from_profile_keys(search, profile, err);
    if (token_file)
        return credentials_from_web_identity(search->config, &role, token_file, search->out, err);

    int result;
    if (!parent)
        result = from_credential_source(search, setting_text(profile, "credential_source"), err);
    else if (text_equal(parent, name))
        result = from_profile_keys(search, profile, err);
    else
        result = from_named_profile(search, parent, depth + 1, err);
    return result < 0 ? -1 : credentials_assume_role(search->config, &role, search->out, err);
}

static int from_profile(const struct search *search, struct error *err)
{
    return from_named_profile(search, search->config->profile, 0, err);
}

/* As with the AWS tools' --profile, one that the catalog names comes before the environment. */
static int from_profile_in_settings(const struct search *search, struct error *err)
{
    return s3_setting(search->settings, "profile-name") ? from_profile(search, err) : 0;
}

static int search_sources(const struct search *search, struct error *err)
{
    static int (*const sources[])(const struct search *, struct error *) = {
        from_settings, from_profile_in_settings, from_environment, from_web_identity,
        from_profile,  from_container,           from_instance,
    };
    for (size_t i = 0; i < COUNT_OF(sources) && !search->out->access_key; i++)
        if (sources[i](search, err) < 0)
            return -1;
    struct role role = {.arn = s3_setting(search->settings, "role-arn"),
                        .session_name = s3_setting(search->settings, "role-session-name")};
    if (!role.arn)
        role = (struct role){setting_text(search->settings, "client.assume-role.arn"),
                             setting_text(search->settings, "client.assume-role.session-name"),
                             setting_text(search->settings, "client.assume-role.external-id")};
    return role.arn ? credentials_assume_role(search->config, &role, search->out, err) : 0;
}

static int credentials_find(const void *config, const struct json *settings,
                            struct credentials *out, struct error *err)
{
    if (setting_is_true(setting_text(settings, "s3.anonymous")) ||
        setting_is_true(environment_text("AWS_NO_SIGN_REQUEST")))
        return 0;
    return search_sources(&(struct search){config, settings, out}, err);
}

struct keyring *keyring_new(const struct s3_config *config, const struct store_options *options)
{
    return keyring_open("AWS", credentials_find, config, options);
}
