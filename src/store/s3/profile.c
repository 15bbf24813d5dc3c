#include "store/s3/profile.h"

#include <ctype.h>
#include <unistd.h>

#include "base/file.h"
#include "base/limits.h"

static char *copy_trimmed(const char *start, size_t size)
{
    struct slice text = slice_trim((struct slice){start, size});
    return mem_printf("%.*s", SLICE_ARGS(text));
}

/* `line` starts with a bracket. A name after its kind may be in quotes. */
static bool section_is(const char *line, const char *kind, const char *name)
{
    struct slice title = slice_trim((struct slice){line + 1, strcspn(line + 1, "]")});
    if (!kind || slice_is(title, "default"))
        return slice_is(title, name) && !text_equal(kind, "services");
    if (!slice_starts_with(title, slice_of(kind)) ||
        !isblank((unsigned char)title.data[strlen(kind)]) || title.size == strlen(kind))
        return false;
    title = slice_trim(slice_after(title, strlen(kind)));
    if (title.size > 1 && strchr("\"'", *title.data) && title.data[title.size - 1] == *title.data)
        title = (struct slice){title.data + 1, title.size - 2};
    return slice_is(title, name);
}

/* Sets "key = value" or "key: value", and gives the key; NULL if the line is neither. */
static char *read_pair(const char *line, const char *parent, struct json *keys)
{
    size_t length = strcspn(line, "=:");
    if (!line[length])
        return NULL;
    AUTO(free) char *key = copy_trimmed(line, length);
    AUTO(free) char *value = copy_trimmed(line + length + 1, strlen(line + length + 1));
    for (char *at = key; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    char *path = parent ? mem_printf("%s.%s", parent, key) : TAKE(key);
    json_set_string(keys, path, value);
    return path;
}

/* A line indented further than its key's holds a nested key, or goes on with the value. */
static void read_continuation(const char *line, const char *key, struct json *keys)
{
    const char *value = setting_text(keys, key);
    if (!value) {
        free(read_pair(line, key, keys));
        return;
    }
    AUTO(free) char *more = copy_trimmed(line, strlen(line));
    AUTO(free) char *longer = mem_printf("%s %s", value, more);
    json_set_string(keys, key, longer);
}

bool aws_section_read(const char *text, const char *kind, const char *name, struct json *keys)
{
    SCOPED(strings_free) struct strings lines = {0};
    AUTO(free) char *key = NULL; /* the last that was not nested */
    size_t key_indent = 0;
    bool inside = false, found = false;
    strings_split(&lines, text, '\n');
    for (size_t i = 0; i < lines.count; i++) {
        size_t indent = strspn(lines.items[i], " \t\r");
        const char *line = lines.items[i] + indent;
        if (!*line || *line == '#' || *line == ';')
            continue;
        if (key && indent > key_indent) {
            read_continuation(line, key, keys);
        } else if (*line == '[') {
            inside = section_is(line, kind, name);
            found |= inside;
            free(TAKE(key));
        } else if (inside) {
            free(key);
            key = read_pair(line, NULL, keys);
            key_indent = indent;
        }
    }
    return found;
}

/* 1 if the file has the section. */
static int read_file(const char *path, const char *kind, const char *name, struct json *keys,
                     struct error *err)
{
    SCOPED(buffer_free) struct buffer text = {0};
    if (!path || access(path, F_OK) < 0)
        return 0;
    if (file_read_all(path, 16 * MIB, &text, err) < 0)
        return -1;
    return aws_section_read(buffer_text(&text), kind, name, keys);
}

struct json *aws_profile_load(const struct s3_config *config, const char *name, struct error *err)
{
    AUTO(json_free) struct json *keys = json_new_object();
    int in_config = read_file(config->config_file, "profile", name, keys, err);
    int in_credentials =
        in_config < 0 ? -1 : read_file(config->credentials_file, NULL, name, keys, err);
    if (in_credentials < 0)
        return NULL;
    if (in_config || in_credentials)
        return TAKE(keys);
    error_fill(err, ENOENT, "the AWS profile %s is in neither the config nor the credentials file",
               name);
    return NULL;
}

struct json *aws_services_load(const struct s3_config *config, const char *name, struct error *err)
{
    AUTO(json_free) struct json *keys = json_new_object();
    int found = read_file(config->config_file, "services", name, keys, err);
    if (!found)
        error_fill(err, EINVAL, "the AWS config file has no section [services %s]", name);
    return found > 0 ? TAKE(keys) : NULL;
}
