/* The kinds of value that an option can have. */
#include <ctype.h>

#include "base/clock.h"
#include "format/text/decoder.h"
#include "model/value_text.h"
#include "txn/draft/options.h"

#define MOST_SECONDS (7 * SECONDS_PER_DAY)

static int refuse(const struct option_row *row, const struct json *value, const char *wanted,
                  struct error *err)
{
    if (json_is_true(value))
        return error_set(err, EINVAL, "\"%s\" must be given %s", row->name, wanted);
    const char *text = json_string(value) ? json_string(value) : json_number_text(value);
    return error_set(err, EINVAL, "\"%s\" must be %s, not %s", row->name, wanted,
                     text ? excerpt_of(slice_of(text)).text : json_kind_name(json_kind(value)));
}

/* A string as it is, and a number as it is spelled. */
static const char *spelling(const struct json *value)
{
    const char *text = json_string(value) ? json_string(value) : json_number_text(value);
    return text ? text : "";
}

int option_switch(const struct option_row *row, const struct json *value, void *member,
                  struct error *err)
{
    const char *word = spelling(value);
    bool on = json_is_true(value) || text_equal(word, "yes") || text_equal(word, "true");
    if (!on && json_kind(value) != JSON_BOOL && !text_equal(word, "no") &&
        !text_equal(word, "false"))
        return refuse(row, value, "true or false", err);
    *(bool *)member = on;
    return 0;
}

int option_note(const struct option_row *row, const struct json *value, void *member,
                struct error *err)
{
    const char *text = json_string(value);
    if (!text)
        return refuse(row, value, "a string", err);
    if (row->most_bytes && strlen(text) > row->most_bytes)
        return error_set(err, EFBIG, "\"%s\" is longer than the limit of %zu bytes", row->name,
                         row->most_bytes);
    *(const char **)member = text;
    return 0;
}

int option_text(const struct option_row *row, const struct json *value, void *member,
                struct error *err)
{
    if (text_equal(json_string(value), ""))
        return error_set(err, EINVAL, "\"%s\" cannot be empty", row->name);
    return option_note(row, value, member, err);
}

int option_texts(const struct option_row *row, const struct json *value, void *member,
                 struct error *err)
{
    if (json_kind(value) != JSON_ARRAY && !json_string(value))
        return refuse(row, value, "a string", err);
    if (json_string(value))
        strings_add(member, json_string(value));
    JSON_EACH (item, value) {
        if (!json_string(item))
            return refuse(row, item, "a string", err);
        strings_add(member, json_string(item));
    }
    return 0;
}

int option_names(const struct option_row *row, const struct json *value, void *member,
                 struct error *err)
{
    struct strings *names = member;
    if (json_string(value))
        strings_split(names, json_string(value), '+');
    else if (option_texts(row, value, member, err) < 0)
        return -1;
    return names->count ? 0 : error_set(err, EINVAL, "\"%s\" names no column", row->name);
}

int option_count(const struct option_row *row, const struct json *value, void *member,
                 struct error *err)
{
    int64_t count;
    if (!slice_to_int64(slice_of(spelling(value)), &count) || count < 0)
        return refuse(row, value, "a whole number", err);
    *(int64_t *)member = count;
    return 0;
}

int option_choice(const struct option_row *row, const struct json *value, void *member,
                  struct error *err)
{
    SCOPED(strings_free) struct strings words = {0};
    strings_split(&words, row->choices, ' ');
    const char *word = spelling(value);
    if (json_kind(value) == JSON_BOOL)
        word = json_is_true(value) ? "yes" : "no";
    for (size_t i = 0; i < words.count; i++) {
        if (text_equal(words.items[i], word)) {
            *(int *)member = (int)i + 1;
            return 0;
        }
    }
    AUTO(free) char *wanted = strings_join(&words, " or ");
    return refuse(row, value, wanted, err);
}

int option_seconds(const struct option_row *row, const struct json *value, void *member,
                   struct error *err)
{
    const char *text = spelling(value);
    char *end;
    double seconds = strtod(text, &end);
    if (*end || text[strspn(text, "0123456789.")] || seconds < 0.001 || seconds > MOST_SECONDS)
        return refuse(row, value, "a number of seconds, from 0.001 up to a week", err);
    *(int64_t *)member = (int64_t)(seconds * SECOND_MS);
    return 0;
}

int option_encoding(const struct option_row *row, const struct json *value, void *member,
                    struct error *err)
{
    const char *name = spelling(value);
    if (!*name || strlen(name) >= ENCODING_NAME_BYTES || !text_encoding_is_known(name))
        return refuse(row, value, "a name that iconv -l lists", err);
    stpcpy(member, name);
    return 0;
}

int option_separator(const struct option_row *row, const struct json *value, void *member,
                     struct error *err)
{
    static const char *const names[][2] = {{"tab", "\t"},  {"\\t", "\t"},      {"space", " "},
                                           {"comma", ","}, {"semicolon", ";"}, {"pipe", "|"}};
    const char *text = spelling(value);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        text = text_equal(text, names[i][0]) ? names[i][1] : text;
    if (strlen(text) != 1 || isalnum((unsigned char)*text) || strchr("\"\\\r\n", *text))
        return refuse(row, value, "one punctuation mark, or tab, space, comma, semicolon or pipe",
                      err);
    *(char *)member = *text;
    return 0;
}

int option_expectation(const struct option_row *row, const struct json *value, void *member,
                       struct error *err)
{
    struct expectation expected = {true, NO_SNAPSHOT};
    if (json_kind(value) != JSON_NULL && !text_equal(json_string(value), "null") &&
        !snapshot_id_from_json(value, &expected.head))
        return error_set(err, EINVAL, "\"%s\" must be a snapshot id, or null for none", row->name);
    *(struct expectation *)member = expected;
    return 0;
}
