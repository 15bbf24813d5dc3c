#include "store/s3/config.h"

#include <ctype.h>

#include "store/s3/profile.h"

#define DEFAULT_REGION "us-east-1"

static const struct setting
    REGION = {{"s3.region", "client.region"}, {"AWS_REGION", "AWS_DEFAULT_REGION"}, "region"},
    CA_FILE = {{NULL}, {"AWS_CA_BUNDLE"}, "ca_bundle"},
    PROFILE = {{"s3.profile-name", "client.profile-name"},
               {"AWS_PROFILE", "AWS_DEFAULT_PROFILE"},
               NULL},
    FIPS = {{NULL}, {"AWS_USE_FIPS_ENDPOINT"}, "use_fips_endpoint"},
    DUAL_STACK = {{NULL}, {"AWS_USE_DUALSTACK_ENDPOINT"}, "use_dualstack_endpoint"},
    S3_DUAL_STACK = {{"s3.dualstack-enabled"}, {NULL}, "s3.use_dualstack_endpoint"},
    IGNORE_ENDPOINTS = {
        {NULL}, {"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"}, "ignore_configured_endpoint_urls"};

static const struct setting LIMITS[] = {
    {{"s3.connect-timeout"}, {"BERGFS_S3_CONNECT_TIMEOUT"}, NULL},
    {{"s3.request-timeout"}, {"BERGFS_S3_REQUEST_TIMEOUT"}, NULL},
    {{NULL}, {"AWS_MAX_ATTEMPTS"}, "max_attempts"},
};

static const struct partition {
    const char *region_prefix, *domain, *dual_stack_domain;
} partitions[] = {
    {"cn-", "amazonaws.com.cn", "api.amazonwebservices.com.cn"},
    {"eusc-", "amazonaws.eu", "api.amazonwebservices.eu"},
    {"us-iso-", "c2s.ic.gov", "api.aws.ic.gov"},
    {"us-isob-", "sc2s.sgov.gov", "api.aws.scloud"},
    {"eu-isoe-", "cloud.adc-e.uk", "api.cloud-aws.adc-e.uk"},
    {"us-isof-", "csp.hci.ic.gov", "api.aws.hci.ic.gov"},
    {"", "amazonaws.com", "api.aws"},
};

static char *usual_endpoint(const struct s3_config *config, const char *service, const char *region)
{
    const struct partition *partition = partitions;
    while (!text_starts_with(region, partition->region_prefix))
        partition++;
    const char *fips = config->fips ? "-fips" : "";
    if (text_equal(service, "s3"))
        return mem_printf("https://s3%s%s.%s.%s", fips, config->s3_dual_stack ? ".dualstack" : "",
                          region, partition->domain);
    /* In GovCloud the plain one is certified. */
    if (text_equal(service, "sts") && text_starts_with(region, "us-gov-") && !config->dual_stack)
        fips = "";
    return mem_printf("https://%s%s.%s.%s", service, fips, region,
                      config->dual_stack ? partition->dual_stack_domain : partition->domain);
}

/* Leaves `*out` alone if none is configured. */
static int configured_endpoint(const struct s3_config *config, const char *service,
                               struct arena *arena, const char **out, struct error *err)
{
    if (config->ignore_endpoints)
        return 0;
    AUTO(free) char *variable = mem_printf("AWS_ENDPOINT_URL_%s", service);
    for (char *at = variable; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    AUTO(free) char *key = mem_printf("%s.endpoint_url", service);
    struct setting places = {{NULL}, {variable, "AWS_ENDPOINT_URL"}, key};
    struct setting_value value = setting_find(&places, NULL, config->services);
    if (!value.text)
        value = (struct setting_value){setting_text(config->profile_keys, "endpoint_url"),
                                       "endpoint_url"};
    return setting_to_url(value, arena, out, err);
}

char *aws_endpoint(const struct s3_config *config, const char *service, const char *region,
                   struct error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    const char *url = text_equal(service, "s3") ? config->endpoint : NULL;
    if (!url && configured_endpoint(config, service, &arena, &url, err) < 0)
        return NULL;
    if (url)
        return mem_strdup(url);
    if (aws_region_is_valid(region))
        return usual_endpoint(config, service, region);
    error_fill(err, EINVAL, "\"%s\" is not the name of a region", region);
    return NULL;
}

static void load_addressing(struct s3_config *config, const struct json *settings)
{
    const char *virtual = setting_text(settings, "s3.force-virtual-addressing");
    const char *path = setting_text(settings, "s3.path-style-access");
    const char *style = setting_text(config->profile_keys, "s3.addressing_style");
    if (setting_is_true(virtual) || (!virtual && !path && text_equal(style, "virtual")))
        config->addressing = ADDRESS_VIRTUAL;
    else if (path)
        config->addressing = setting_is_true(path) ? ADDRESS_PATH : ADDRESS_VIRTUAL;
    else if (text_equal(style, "path"))
        config->addressing = ADDRESS_PATH;
}

static const char *file_of(struct arena *arena, const char *variable, const char *usual)
{
    const char *given = environment_text(variable);
    return setting_to_path(arena, given ? given : usual);
}

static int load_profile(struct s3_config *config, const struct json *settings, struct error *err)
{
    config->config_file = file_of(&config->arena, "AWS_CONFIG_FILE", "~/.aws/config");
    config->credentials_file =
        file_of(&config->arena, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials");
    const char *chosen = setting_find(&PROFILE, settings, NULL).text;
    config->profile = chosen ? arena_strdup(&config->arena, chosen) : "default";
    config->profile_chosen = chosen != NULL;
    config->profile_keys = aws_profile_load(config, config->profile, err);
    if (!config->profile_keys && (chosen || err->code != ENOENT)) {
        err->code = EINVAL;
        return -1;
    }
    const char *services = setting_text(config->profile_keys, "services");
    return services && !(config->services = aws_services_load(config, services, err)) ? -1 : 0;
}

int s3_config_load(struct s3_config *config, const struct json *settings, struct error *err)
{
    *config = (struct s3_config){0};
    if (load_profile(config, settings, err) < 0)
        return -1;
    const struct json *profile = config->profile_keys;
    struct arena *arena = &config->arena;
    config->region = arena_strdup(arena, setting_find(&REGION, settings, profile).text);
    if (config->region && !aws_region_is_valid(config->region))
        return error_set(err, EINVAL, "\"%s\" is not the name of a region", config->region);
    config->ca_file = setting_to_path(arena, setting_find(&CA_FILE, settings, profile).text);
    config->fips = setting_is_true(setting_find(&FIPS, settings, profile).text);
    config->dual_stack = setting_is_true(setting_find(&DUAL_STACK, settings, profile).text);
    const char *for_s3 = setting_find(&S3_DUAL_STACK, settings, profile).text;
    config->s3_dual_stack = for_s3 ? setting_is_true(for_s3) : config->dual_stack;
    config->ignore_endpoints =
        setting_is_true(setting_find(&IGNORE_ENDPOINTS, settings, profile).text);
    load_addressing(config, settings);

    struct setting_value endpoint = {setting_text(settings, "s3.endpoint"), "s3.endpoint"};
    if ((endpoint.text ? setting_to_url(endpoint, arena, &config->endpoint, err)
                       : configured_endpoint(config, "s3", arena, &config->endpoint, err)) < 0)
        return -1;
    return request_limits_load(&config->limits, LIMITS, settings, profile, err);
}

void s3_config_free(struct s3_config *config)
{
    json_free(config->profile_keys);
    json_free(config->services);
    arena_free(&config->arena);
}

const char *s3_config_region(const struct s3_config *config)
{
    return config->region ? config->region : DEFAULT_REGION;
}

/* It becomes part of a host name. */
bool aws_region_is_valid(const char *region)
{
    return strlen(region) < 64 && text_is_made_of(region, LETTERS_AND_DIGITS "-_");
}
