#include "store/s3/config.h"

#include <strings.h>
#include <unistd.h>

#include "base/file.h"
#include "base/limits.h"
#include "store/http.h"

#define DEFAULT_REGION "us-east-1"
#define DEFAULT_CONNECT_SECONDS 5
#define DEFAULT_STALL_SECONDS 10
#define DEFAULT_ATTEMPTS 8

const char *setting_text(const struct json *settings, const char *key)
{
    const struct json *value = json_get(settings, key);
    if (json_kind(value) == JSON_BOOL)
        return json_is_true(value) ? "true" : "false";
    const char *text =
        json_kind(value) == JSON_NUMBER ? json_number_text(value) : json_string(value);
    return text && *text ? text : NULL;
}

const char *environment_text(const char *name)
{
    const char *text = getenv(name);
    return text && *text ? text : NULL;
}

bool setting_is_true(const char *text)
{
    return text && (!strcasecmp(text, "true") || !strcasecmp(text, "yes") || text_equal(text, "1"));
}

static char *copy_trimmed(const char *start, const char *end)
{
    struct slice text = slice_trim((struct slice){start, (size_t)(end - start)});
    return mem_printf("%.*s", SLICE_ARGS(text));
}

/* The config file spells a section "[profile x]", but for "[default]"; the other file "[x]". */
static bool section_is(const char *line, const char *name, bool config_file)
{
    const char *end = line + strcspn(line, "]");
    bool prefixed = config_file && text_starts_with(line, "[profile ");
    AUTO(free) char *found = copy_trimmed(line + (prefixed ? strlen("[profile ") : 1), end);
    return text_equal(found, name) && (prefixed || !config_file || text_equal(name, "default"));
}

static bool read_section(const char *text, const char *name, bool config_file, struct json *keys)
{
    SCOPED(strings_free) struct strings lines = {0};
    AUTO(free) char *parent = NULL;
    bool inside = false, found = false;
    strings_split(&lines, text, '\n');
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i] + strspn(lines.items[i], " \t");
        const char *equals = strchr(line, '=');
        if (*line == '[') {
            inside = section_is(line, name, config_file);
            found |= inside;
            free(TAKE(parent));
        } else if (inside && equals && *line != '#' && *line != ';') {
            AUTO(free) char *key = copy_trimmed(line, equals);
            AUTO(free) char *value = copy_trimmed(equals + 1, equals + strlen(equals));
            bool nested = parent && line != lines.items[i];
            AUTO(free) char *path = nested ? mem_printf("%s.%s", parent, key) : mem_strdup(key);
            json_set_string(keys, path, value);
            if (!nested) {
                free(parent);
                parent = *value ? NULL : TAKE(key);
            }
        }
    }
    return found;
}

/* 1 if the file has the profile. */
static int read_profile_file(const char *path, const char *name, bool config_file,
                             struct json *keys, struct error *err)
{
    SCOPED(buffer_free) struct buffer text = {0};
    if (!path || access(path, F_OK) < 0)
        return 0;
    if (file_read_all(path, 16 * MIB, &text, err) < 0)
        return -1;
    return read_section(buffer_text(&text), name, config_file, keys);
}

struct json *aws_profile_load(const struct s3_config *config, const char *name, struct error *err)
{
    AUTO(json_free) struct json *keys = json_new_object();
    int in_config = read_profile_file(config->config_file, name, true, keys, err);
    int in_credentials =
        in_config < 0 ? -1 : read_profile_file(config->credentials_file, name, false, keys, err);
    if (in_credentials < 0)
        return NULL;
    if (in_config || in_credentials)
        return TAKE(keys);
    error_fill(err, ENOENT, "the AWS profile %s is in neither the config nor the credentials file",
               name);
    return NULL;
}

/* The places where one setting may be given, in order of precedence. */
struct setting {
    const char *keys[2], *variables[2], *profile_key;
};

static const struct setting
    ENDPOINT = {{"s3.endpoint"}, {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}, "endpoint_url"},
    STS_ENDPOINT = {{NULL}, {"AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL"}, "endpoint_url"},
    REGION = {{"s3.region", "client.region"}, {"AWS_REGION", "AWS_DEFAULT_REGION"}, "region"},
    CA_FILE = {{NULL}, {"AWS_CA_BUNDLE"}, "ca_bundle"},
    PROFILE = {{"s3.profile-name", "client.profile-name"},
               {"AWS_PROFILE", "AWS_DEFAULT_PROFILE"},
               NULL},
    CONNECT_TIMEOUT = {{"s3.connect-timeout"}, {"BERGFS_S3_CONNECT_TIMEOUT"}, NULL},
    STALL_TIMEOUT = {{"s3.request-timeout"}, {"BERGFS_S3_REQUEST_TIMEOUT"}, NULL},
    ATTEMPTS = {{NULL}, {"AWS_MAX_ATTEMPTS"}, "max_attempts"};

struct loader {
    struct s3_config *config;
    const struct json *settings, *profile;
};

static const char *look_up(const struct loader *loader, const struct setting *setting)
{
    const char *text = NULL;
    for (size_t i = 0; !text && i < COUNT_OF(setting->keys) && setting->keys[i]; i++)
        text = setting_text(loader->settings, setting->keys[i]);
    for (size_t i = 0; !text && i < COUNT_OF(setting->variables) && setting->variables[i]; i++)
        text = environment_text(setting->variables[i]);
    if (!text && setting->profile_key)
        text = setting_text(loader->profile, setting->profile_key);
    return arena_strdup(&loader->config->arena, text);
}

/* The URL is not quoted, since a wrong one may hold a password. */
static int load_endpoint(const struct loader *loader, const struct setting *setting,
                         const char **out, struct error *err)
{
    const char *text = look_up(loader, setting);
    struct http_url url;
    if (!text)
        return 0;
    if (!http_url_split(text, &url) || url.has_user || strpbrk(text, "?# \t\r\n"))
        return error_set(err, EINVAL,
                         "the endpoint URL (%s) must be http:// or https:// and a host, "
                         "with no user, password or query",
                         setting->variables[1]);
    struct slice whole = slice_of(text);
    while (whole.data[whole.size - 1] == '/')
        whole.size--;
    *out = arena_copy(&loader->config->arena, whole);
    return 0;
}

/* `*value` holds the default, and is multiplied by `scale`. */
static int load_number(const struct loader *loader, const struct setting *setting, double scale,
                       int64_t *value, struct error *err)
{
    const char *text = look_up(loader, setting);
    char *end = "";
    double number = (text ? strtod(text, &end) : (double)*value) * scale;
    if (*end || !(number >= 1 && number <= 1e9))
        return error_set(err, EINVAL, "%s must be a positive number, not \"%s\"",
                         setting->variables[0], text);
    *value = (int64_t)number;
    return 0;
}

static void load_addressing(const struct loader *loader)
{
    const char *virtual = setting_text(loader->settings, "s3.force-virtual-addressing");
    const char *path = setting_text(loader->settings, "s3.path-style-access");
    const char *style = setting_text(loader->profile, "s3.addressing_style");
    if (setting_is_true(virtual) || (!virtual && !path && text_equal(style, "virtual")))
        loader->config->addressing = ADDRESS_VIRTUAL;
    else if (setting_is_true(path) || (!path && text_equal(style, "path")))
        loader->config->addressing = ADDRESS_PATH;
}

/* The daemon leaves its working directory, and reads these files later. */
static const char *fix_path(struct arena *arena, const char *path)
{
    if (!path || *path == '/')
        return arena_strdup(arena, path);
    bool in_home = text_starts_with(path, "~/");
    AUTO(free) char *here = getcwd(NULL, 0);
    const char *base = in_home ? environment_text("HOME") : here;
    AUTO(free) char *joined = base ? path_join(base, path + (in_home ? 2 : 0)) : NULL;
    return arena_strdup(arena, joined);
}

static const char *file_of(struct arena *arena, const char *variable, const char *usual)
{
    const char *given = environment_text(variable);
    return fix_path(arena, given ? given : usual);
}

int s3_config_load(struct s3_config *config, const struct json *settings, struct error *err)
{
    struct loader loader = {config, settings, NULL};
    *config = (struct s3_config){.connect_ms = DEFAULT_CONNECT_SECONDS,
                                 .stall_ms = DEFAULT_STALL_SECONDS,
                                 .attempts = DEFAULT_ATTEMPTS};
    config->config_file = file_of(&config->arena, "AWS_CONFIG_FILE", "~/.aws/config");
    config->credentials_file =
        file_of(&config->arena, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials");
    config->profile = look_up(&loader, &PROFILE);
    config->profile_chosen = config->profile != NULL;
    if (!config->profile)
        config->profile = "default";
    AUTO(json_free) struct json *profile = aws_profile_load(config, config->profile, err);
    if (!profile && (config->profile_chosen || err->code != ENOENT)) {
        err->code = EINVAL;
        return -1;
    }
    loader.profile = profile;

    config->region = look_up(&loader, &REGION);
    if (config->region && !aws_region_is_valid(config->region))
        return error_set(err, EINVAL, "\"%s\" is not the name of a region", config->region);
    config->ca_file = fix_path(&config->arena, look_up(&loader, &CA_FILE));
    load_addressing(&loader);
    if (load_endpoint(&loader, &ENDPOINT, &config->endpoint, err) < 0 ||
        load_endpoint(&loader, &STS_ENDPOINT, &config->sts_endpoint, err) < 0 ||
        load_number(&loader, &CONNECT_TIMEOUT, 1000, &config->connect_ms, err) < 0 ||
        load_number(&loader, &STALL_TIMEOUT, 1000, &config->stall_ms, err) < 0)
        return -1;
    return load_number(&loader, &ATTEMPTS, 1, &config->attempts, err);
}

void s3_config_free(struct s3_config *config)
{
    arena_free(&config->arena);
}

const char *s3_config_region(const struct s3_config *config)
{
    return config->region ? config->region : DEFAULT_REGION;
}

const char *aws_domain(const char *region)
{
    return text_starts_with(region, "cn-") ? "amazonaws.com.cn" : "amazonaws.com";
}

/* It becomes part of a host name. */
bool aws_region_is_valid(const char *region)
{
    size_t length =
        strspn(region, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_");
    return length && length < 64 && !region[length];
}
