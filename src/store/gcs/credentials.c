/* The sources of Google credentials, in order. */
#include "store/gcs/credentials.h"

#include <unistd.h>

#include "base/file.h"
#include "store/remote/setting.h"
#include "store/remote/token_service.h"

#define USUAL_SCOPE "https://www.googleapis.com/auth/cloud-platform"

static const struct setting VARIABLE_TOKEN = {
    {NULL}, {"GOOGLE_OAUTH_ACCESS_TOKEN", "CLOUDSDK_AUTH_ACCESS_TOKEN"}, NULL};

/* Where `gcloud auth application-default login` leaves them. */
static const char *file_of_gcloud(struct arena *arena)
{
    const char *folder = environment_text("CLOUDSDK_CONFIG");
    AUTO(free)
    char *usual =
        path_join(folder ? folder : "~/.config/gcloud", "application_default_credentials.json");
    const char *file = setting_to_path(arena, usual);
    return file && access(file, F_OK) == 0 ? file : NULL;
}

void google_config_load(struct google_config *config, struct arena *arena, const char *file,
                        const char *scopes)
{
    file = file ? file : environment_text("GOOGLE_APPLICATION_CREDENTIALS");
    *config = (struct google_config){
        .file = file ? setting_to_path(arena, file) : file_of_gcloud(arena),
        .scopes = scopes ? arena_strdup(arena, scopes) : USUAL_SCOPE,
        .ca_file = setting_to_path(arena, environment_text("SSL_CERT_FILE")),
    };
}

static int from_metadata_server(const char *host, struct credentials *out, struct error *err)
{
    const char *service = "the metadata server (GCE_METADATA_HOST)";
    AUTO(free)
    char *url =
        mem_printf("http://%s/computeMetadata/v1/instance/service-accounts/default/token", host);
    SCOPED(http_response_free) struct http_response response = {0};
    if (token_agent_ask("GET", url, "Metadata-Flavor: Google", service, &response, err) < 0)
        return -1;
    return oauth_reply_parse(&response, service, out, err);
}

static int find(const void *context, const struct json *settings, struct credentials *out,
                struct error *err)
{
    const struct google_config *config = context;
    const char *token = setting_text(settings, "gcs.oauth2.token");
    if (token) {
        *out = (struct credentials){.token = mem_strdup(token), .source = "gcs.oauth2.token"};
        credentials_expire_at(out, setting_text(settings, "gcs.oauth2.token-expires-at"));
        return 0;
    }
    if (config->emulated || setting_is_true(setting_text(settings, "gcs.no-auth")))
        return 0;
    struct setting_value variable = setting_find(&VARIABLE_TOKEN, NULL, NULL);
    if (variable.text) {
        *out = (struct credentials){.token = mem_strdup(variable.text), .source = variable.name};
        return 0;
    }
    if (config->file)
        return google_credentials_from_file(config, out, err);
    /* Unlike Google's tools, only when asked: elsewhere its address belongs to somebody else. */
    const char *host = environment_text("GCE_METADATA_HOST");
    return host ? from_metadata_server(host, out, err) : 0;
}

struct keyring *google_keyring_new(const struct google_config *config,
                                   const struct store_options *options)
{
    return keyring_open("Google", find, config, options);
}
