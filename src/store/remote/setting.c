#include "store/remote/setting.h"

#include <strings.h>
#include <unistd.h>

#include "base/file.h"
#include "store/http.h"

#define DEFAULT_CONNECT_MS 5000
#define DEFAULT_STALL_MS 10000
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

bool text_is_made_of(const char *text, const char *letters)
{
    return *text && !text[strspn(text, letters)];
}

struct setting_value setting_find(const struct setting *setting, const struct json *settings,
                                  const struct json *profile)
{
    const char *text;
    for (size_t i = 0; i < COUNT_OF(setting->keys) && setting->keys[i]; i++)
        if ((text = setting_text(settings, setting->keys[i])))
            return (struct setting_value){text, setting->keys[i]};
    for (size_t i = 0; i < COUNT_OF(setting->variables) && setting->variables[i]; i++)
        if ((text = environment_text(setting->variables[i])))
            return (struct setting_value){text, setting->variables[i]};
    text = setting->profile_key ? setting_text(profile, setting->profile_key) : NULL;
    return (struct setting_value){text, setting->profile_key};
}

/* The URL is not quoted, since a wrong one may hold a password. */
int setting_to_url(struct setting_value value, struct arena *arena, const char **out,
                   struct error *err)
{
    struct http_url url;
    if (!value.text)
        return 0;
    if (!http_url_split(value.text, &url) || url.has_user || strpbrk(value.text, "?# \t\r\n"))
        return error_set(err, EINVAL,
                         "the endpoint URL (%s) must be http:// or https:// and a host, "
                         "with no user, password or query",
                         value.name);
    struct slice whole = slice_of(value.text);
    while (whole.data[whole.size - 1] == '/')
        whole.size--;
    *out = arena_copy(arena, whole);
    return 0;
}

int setting_to_number(struct setting_value value, double scale, int64_t *out, struct error *err)
{
    if (!value.text)
        return 0;
    char *end;
    double number = strtod(value.text, &end) * scale;
    if (*end || !(number >= 1 && number <= 1e10))
        return error_set(err, EINVAL, "%s must be a positive number, not \"%s\"", value.name,
                         value.text);
    *out = (int64_t)number;
    return 0;
}

const char *setting_to_path(struct arena *arena, const char *path)
{
    if (!path || *path == '/')
        return arena_strdup(arena, path);
    bool in_home = text_starts_with(path, "~/");
    AUTO(free) char *here = getcwd(NULL, 0);
    const char *base = in_home ? environment_text("HOME") : here;
    AUTO(free) char *joined = base ? path_join(base, path + (in_home ? 2 : 0)) : NULL;
    return arena_strdup(arena, joined);
}

int settings_refuse(const struct json *settings, const char *const *prefixes, struct error *err)
{
    JSON_EACH (member, settings) {
        const char *key = json_key(member), *text = setting_text(settings, key);
        for (size_t i = 0; text && strcasecmp(text, "false") != 0 && prefixes[i]; i++)
            if (text_starts_with(key, prefixes[i]))
                return error_set(err, ENOTSUP,
                                 "the setting %s is not supported, and is not safe to ignore", key);
    }
    return 0;
}

int request_limits_load(struct request_limits *limits, const struct setting places[3],
                        const struct json *settings, const struct json *profile, struct error *err)
{
    struct setting_value attempts = setting_find(&places[2], settings, profile);
    *limits = (struct request_limits){DEFAULT_CONNECT_MS, DEFAULT_STALL_MS, DEFAULT_ATTEMPTS,
                                      attempts.text != NULL};
    if (setting_to_number(setting_find(&places[0], settings, profile), 1000, &limits->connect_ms,
                          err) < 0 ||
        setting_to_number(setting_find(&places[1], settings, profile), 1000, &limits->stall_ms,
                          err) < 0)
        return -1;
    return setting_to_number(attempts, 1, &limits->attempts, err);
}
