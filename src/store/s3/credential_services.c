#include "store/s3/credential_services.h"

#include <arpa/inet.h>

#include "base/file.h"
#include "base/moment.h"
#include "store/remote/token_service.h"
#include "store/remote/xml.h"

#define CONTAINER_HOST "http://169.254.170.2"
#define INSTANCE_HOST "http://169.254.169.254"

static int set_expiry(struct credentials *out, const char *text, struct error *err)
{
    if (text && time_parse(slice_of(text), 0, &out->expires_ms, err) < 0)
        return error_set(err, EACCES, "%s gave an expiry that is not a time", out->source);
    return 0;
}

/* The parser's own message is not passed on, as it may quote the text. */
int credentials_parse(struct slice text, const char *source, struct credentials *out,
                      struct error *err)
{
    AUTO(json_free) struct json *json = json_parse(text, err);
    const char *token = setting_text(json, "SessionToken");
    credentials_set(out, setting_text(json, "AccessKeyId"), setting_text(json, "SecretAccessKey"),
                    token ? token : setting_text(json, "Token"), source);
    if (!out->access_key)
        return error_set(err, EACCES, "%s gave no JSON with AccessKeyId and SecretAccessKey",
                         source);
    return set_expiry(out, setting_text(json, "Expiration"), err);
}

int credentials_from_process(const char *command, struct credentials *out, struct error *err)
{
    const char *source = "the profile's credential_process";
    SCOPED(buffer_free) struct buffer output = {0};
    if (token_command_run(command, source, &output, err) < 0)
        return -1;
    return credentials_parse(buffer_slice(&output), source, out, err);
}

bool container_url_is_safe(const char *url)
{
    static const char *const agents[] = {"localhost", "[::1]", "169.254.170.2", "169.254.170.23",
                                         "[fd00:ec2::23]"};
    struct http_url parts;
    if (!http_url_split(url, &parts) || parts.has_user)
        return false;
    AUTO(free) char *host = mem_strndup(parts.host.data, parts.host.size);
    char *port = strrchr(host, ':');
    if (port && !strchr(port, ']'))
        *port = '\0';
    for (size_t i = 0; i < COUNT_OF(agents); i++)
        if (text_equal(host, agents[i]))
            return true;
    unsigned char address[4];
    return slice_is(parts.scheme, "https") ||
           (inet_pton(AF_INET, host, address) == 1 && address[0] == 127);
}

int credentials_from_container(struct credentials *out, struct error *err)
{
    const char *service = "the container endpoint";
    const char *relative = environment_text("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    const char *full = environment_text("AWS_CONTAINER_CREDENTIALS_FULL_URI");
    AUTO(free)
    char *url = relative ? mem_printf(CONTAINER_HOST "%s", relative) : mem_strdup(full ? full : "");
    if (!container_url_is_safe(url))
        return error_set(err, EACCES,
                         "AWS_CONTAINER_CREDENTIALS_FULL_URI must be https, or name this machine");

    const char *token_file = environment_text("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    AUTO(free) char *from_file = token_file ? token_file_read(token_file, err) : NULL;
    if (token_file && !from_file)
        return -1;
    const char *token =
        from_file ? from_file : environment_text("AWS_CONTAINER_AUTHORIZATION_TOKEN");
    AUTO(free) char *header = token ? mem_printf("Authorization: %s", token) : NULL;
    SCOPED(http_response_free) struct http_response response = {0};
    if (token_agent_ask("GET", url, header, service, &response, err) < 0)
        return -1;
    return credentials_parse(buffer_slice(&response.body), service, out, err);
}

/* Version 2 of the protocol: a session token, the name of the role, its credentials. */
int credentials_from_instance(struct credentials *out, struct error *err)
{
    const char *service = "the instance metadata service";
    if (setting_is_true(environment_text("AWS_EC2_METADATA_DISABLED")))
        return error_set(err, EACCES, "AWS_EC2_METADATA_DISABLED rules out %s", service);
    const char *given = environment_text("AWS_EC2_METADATA_SERVICE_ENDPOINT");
    const char *host = given ? given : INSTANCE_HOST;
    AUTO(free) char *token_url = path_join(host, "latest/api/token");
    AUTO(free) char *roles_url = path_join(host, "latest/meta-data/iam/security-credentials/");

    SCOPED(http_response_free) struct http_response response = {0};
    if (token_agent_ask("PUT", token_url, "X-aws-ec2-metadata-token-ttl-seconds: 300", service,
                        &response, err) < 0)
        return -1;
    struct slice token = slice_trim(buffer_slice(&response.body));
    AUTO(free) char *header = mem_printf("X-aws-ec2-metadata-token: %.*s", SLICE_ARGS(token));
    if (token_agent_ask("GET", roles_url, header, service, &response, err) < 0)
        return -1;
    const char *role = buffer_text(&response.body);
    AUTO(free) char *url = mem_printf("%s%.*s", roles_url, (int)strcspn(role, "\r\n"), role);
    if (token_agent_ask("GET", url, header, service, &response, err) < 0)
        return -1;
    return credentials_parse(buffer_slice(&response.body), service, out, err);
}

static int read_sts_reply(const struct http_response *response, const char *action,
                          const struct role *role, struct credentials *out, struct error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    AUTO(free) char *result = mem_printf("%sResult", action);
    const struct xml *root = xml_parse(&arena, buffer_slice(&response->body));
    const struct xml *found = xml_child(xml_child(root, result), "Credentials");
    credentials_set(out, xml_text(found, "AccessKeyId"), xml_text(found, "SecretAccessKey"),
                    xml_text(found, "SessionToken"), "the assumed role");
    if (out->access_key)
        return set_expiry(out, xml_text(found, "Expiration"), err);
    /* Only the code: the message may quote a token. */
    const char *code = xml_text(xml_child(root, "Error"), "Code");
    return error_set(err, EACCES, "STS refused %s for the role %s (HTTP %ld, %.60s)", action,
                     role->arn, response->status, code ? code : "no code");
}

/* `credentials` sign the request, and are replaced with its result. */
static int ask_sts(const struct s3_config *config, const struct role *role, const char *web_token,
                   struct credentials *credentials, struct error *err)
{
    const char *action = web_token ? "AssumeRoleWithWebIdentity" : "AssumeRole";
    SCOPED(buffer_free) struct buffer form = {0};
    buffer_printf(&form, "Action=%s&Version=2011-06-15", action);
    form_add(&form, "RoleArn", role->arn);
    form_add(&form, "RoleSessionName", role->session_name ? role->session_name : "bergfs");
    form_add(&form, "ExternalId", role->external_id);
    form_add(&form, "WebIdentityToken", web_token);

    const char *region = s3_config_region(config);
    AUTO(free) char *endpoint = aws_endpoint(config, "sts", region, err);
    if (!endpoint)
        return -1;
    AUTO(free) char *url = mem_printf("%s/", endpoint);
    AUTO(free) char *sigv4 = mem_printf("aws:amz:%s:sts", region);
    SCOPED(strings_free) struct strings headers = {0};
    strings_add(&headers, "Content-Type: application/x-www-form-urlencoded");
    struct http_request request = {.method = "POST",
                                   .url = url,
                                   .headers = &headers,
                                   .body = buffer_slice(&form),
                                   .ca_file = config->ca_file};
    credentials_apply(credentials, sigv4, &request, &headers);
    SCOPED(http_response_free) struct http_response response = {0};
    if (token_service_ask(request, "STS", &response, err) < 0)
        return -1;
    return read_sts_reply(&response, action, role, credentials, err);
}

int credentials_from_web_identity(const struct s3_config *config, const struct role *role,
                                  const char *token_file, struct credentials *out,
                                  struct error *err)
{
    if (!role->arn)
        return error_set(err, EACCES, "a web identity token needs a role: set AWS_ROLE_ARN");
    AUTO(free) char *token = token_file_read(token_file, err);
    return token ? ask_sts(config, role, token, out, err) : -1;
}

int credentials_assume_role(const struct s3_config *config, const struct role *role,
                            struct credentials *credentials, struct error *err)
{
    if (!credentials->access_key)
        return error_set(err, EACCES, "there are no credentials to assume the role %s with",
                         role->arn);
    return ask_sts(config, role, NULL, credentials, err);
}
