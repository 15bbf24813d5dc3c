#include "catalog/settings.h"

#include <ctype.h>
#include <strings.h>
#include <unistd.h>
#include <yaml.h>

#include "base/file.h"
#include "base/limits.h"
#include "store/open/open.h"

#define SETTINGS_FILE ".pyiceberg.yaml"
#define VARIABLE_PREFIX "pyiceberg_"
#define DEFAULT_CATALOG "default-catalog"
#define SETTINGS_MAX_BYTES MIB
#define SETTINGS_MAX_DEPTH 16
#define SETTINGS_MAX_KEY 256

static char *lower_case(struct slice text)
{
    char *lower = mem_strndup(text.data, text.size);
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return lower;
}

static struct json *object_at(struct json *parent, const char *key)
{
    struct json *object = json_edit(parent, key);
    return object ? object : json_set(parent, key, json_new_object());
}

static void set_value(struct json *all, const struct strings *path, const char *value)
{
    if (path->count == 1 && text_equal(path->items[0], DEFAULT_CATALOG))
        json_set_string(all, DEFAULT_CATALOG, value);
    if (path->count < 3 || !text_equal(path->items[0], "catalog"))
        return;
    struct strings steps = {.items = path->items + 2, .count = path->count - 2};
    AUTO(free) char *key = strings_join(&steps, ".");
    json_set_string(object_at(object_at(all, "catalog"), path->items[1]), key, value);
}

struct yaml_reader {
    struct json *all;
    struct strings path; /* the keys that lead here */
    size_t mappings;     /* open ones; a key is due while there are more of them than keys */
    size_t skipped;      /* the depth inside a list, which no setting is */
};

static void end_value(struct yaml_reader *reader)
{
    if (reader->path.count && reader->path.count == reader->mappings)
        free(reader->path.items[--reader->path.count]);
}

/* Returns what is wrong, or NULL. */
static const char *take_event(struct yaml_reader *reader, const yaml_event_t *event)
{
    yaml_event_type_t type = event->type;
    bool opens = type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT;
    bool closes = type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT;
    bool key_is_due = reader->path.count < reader->mappings;
    if (type == YAML_ALIAS_EVENT)
        return "aliases are not supported";
    if (opens && reader->mappings + reader->skipped == SETTINGS_MAX_DEPTH)
        return "it is nested too deeply";
    if (opens && key_is_due)
        return "a key must be plain text";

    if (reader->skipped || type == YAML_SEQUENCE_START_EVENT) {
        reader->skipped = reader->skipped + opens - closes;
        if (!reader->skipped)
            end_value(reader);
    } else if (opens) {
        reader->mappings++;
    } else if (closes) {
        reader->mappings--;
        end_value(reader);
    } else if (type == YAML_SCALAR_EVENT && key_is_due) {
        if (event->data.scalar.length > SETTINGS_MAX_KEY)
            return "a key is too long";
        strings_add_owned(&reader->path, lower_case(slice_of((char *)event->data.scalar.value)));
    } else if (type == YAML_SCALAR_EVENT) {
        set_value(reader->all, &reader->path, (char *)event->data.scalar.value);
        end_value(reader);
    }
    return NULL;
}

int settings_parse_yaml(struct json *all, struct slice text, struct error *err)
{
    SCOPED(yaml_parser_delete) yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return error_set(err, ENOMEM, "out of memory");
    yaml_parser_set_input_string(&parser, (const unsigned char *)(text.size ? text.data : ""),
                                 text.size);
    struct yaml_reader reader = {.all = all};
    const char *problem = NULL;
    size_t line = 0;
    for (bool ended = false; !ended && !problem;) {
        yaml_event_t event;
        if (!yaml_parser_parse(&parser, &event)) {
            problem = parser.problem ? parser.problem : "it is not YAML";
            line = parser.problem_mark.line;
            break;
        }
        problem = take_event(&reader, &event);
        line = event.start_mark.line;
        ended = event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
    }
    strings_free(&reader.path);
    return problem ? error_set(err, EINVAL, "line %zu: %s", line + 1, problem) : 0;
}

static int read_first_file(struct json *all, struct error *err)
{
    const char *directories[] = {getenv("PYICEBERG_HOME"), getenv("HOME"), "."};
    for (size_t i = 0; i < COUNT_OF(directories); i++) {
        AUTO(free) char *path = directories[i] ? path_join(directories[i], SETTINGS_FILE) : NULL;
        if (!path || access(path, F_OK) < 0)
            continue;
        SCOPED(buffer_free) struct buffer text = {0};
        if (file_read_all(path, SETTINGS_MAX_BYTES, &text, err) < 0)
            return -1;
        return settings_parse_yaml(all, buffer_slice(&text), err) < 0 ? error_wrap(err, "%s", path)
                                                                      : 0;
    }
    return 0;
}

/* PYICEBERG_CATALOG__PROD__S3__ACCESS_KEY_ID is catalog, prod, s3, access-key-id. */
static void read_variable(struct json *all, const char *variable)
{
    const char *equals = strchr(variable, '=');
    if (!equals || strncasecmp(variable, VARIABLE_PREFIX, strlen(VARIABLE_PREFIX)) != 0)
        return;
    variable += strlen(VARIABLE_PREFIX);
    AUTO(free) char *name = lower_case((struct slice){variable, (size_t)(equals - variable)});
    for (char *at = name; *at; at++) {
        if (at[0] == '_' && at[1] == '_')
            at[0] = at[1] = '=';
        else if (at[0] == '_')
            at[0] = '-';
    }
    SCOPED(strings_free) struct strings path = {0};
    strings_split(&path, name, '=');
    set_value(all, &path, equals + 1);
}

static int take_entry(struct settings *settings, struct json *all, const char *entry,
                      struct error *err)
{
    JSON_EACH (catalog, json_get(all, "catalog")) {
        if (strcasecmp(json_key(catalog), entry) == 0) {
            settings->name = mem_strdup(entry);
            settings_merge(settings->values, catalog);
            return 0;
        }
    }
    return error_set(err, ENOENT,
                     "neither " SETTINGS_FILE
                     " nor the PYICEBERG_CATALOG__ variables have a catalog named %s",
                     entry);
}

static void name_glue_catalogs(struct json *catalogs)
{
    JSON_EACH (catalog, catalogs) {
        const char *type = json_string(json_get(catalog, "type"));
        if (type && strcasecmp(type, "glue") == 0)
            json_set_string(json_edit(catalogs, json_key(catalog)), "uri", "glue:");
    }
}

static int find_entry(struct settings *settings, const char *entry,
                      bool (*matches)(const char *uri, const char *source), const char *source,
                      struct error *err)
{
    *settings = (struct settings){.values = json_new_object()};
    AUTO(json_free) struct json *all = json_new_object();
    if (read_first_file(all, err) < 0)
        return -1;
    for (char **variable = environ; *variable; variable++)
        read_variable(all, *variable);
    name_glue_catalogs(json_edit(all, "catalog"));
    if (entry)
        return take_entry(settings, all, entry, err);

    const char *asked = json_string(json_get(all, DEFAULT_CATALOG));
    const struct json *matching = NULL, *preferred = NULL;
    size_t match_count = 0;
    JSON_EACH (catalog, json_get(all, "catalog")) {
        const char *uri = json_string(json_get(catalog, "uri"));
        if (strcasecmp(json_key(catalog), asked ? asked : "default") == 0)
            preferred = catalog;
        if (uri && matches(uri, source)) {
            matching = catalog;
            match_count++;
        }
    }
    const char *preferred_uri = json_string(json_get(preferred, "uri"));
    if (preferred_uri && matches(preferred_uri, source))
        matching = preferred;
    else if (match_count > 1)
        return error_set(err, EINVAL,
                         "several catalogs in PyIceberg's settings have this URI: name one in "
                         "PYICEBERG_DEFAULT_CATALOG");

    if (matching || (asked && !preferred_uri))
        settings->name = mem_strdup(matching ? json_key(matching) : asked);
    settings_merge(settings->values, matching || preferred_uri ? matching : preferred);
    return 0;
}

int settings_load(struct settings *settings, const char *entry,
                  bool (*matches)(const char *uri, const char *source), const char *source,
                  struct error *err)
{
    if (find_entry(settings, entry, matches, source, err) < 0)
        return -1;
    return store_check_settings(settings->values, err);
}

void settings_free(struct settings *settings)
{
    free(settings->name);
    json_free(settings->values);
}

const char *settings_get(const struct settings *settings, const char *key)
{
    const char *text = json_string(json_get(settings->values, key));
    return text && *text ? text : NULL;
}

void settings_merge(struct json *values, const struct json *more)
{
    if (json_kind(more) == JSON_OBJECT)
        JSON_EACH (member, more)
            json_set(values, json_key(member), json_copy(member));
}
