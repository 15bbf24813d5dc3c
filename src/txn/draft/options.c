#include "txn/draft/options.h"

#include <strings.h>

#include "model/value_text.h"

#define PROPERTY_PREFIX "ingest."

static void *member_of(const struct transaction_options *options, const struct option_row *row)
{
    return (char *)options + row->member;
}

void transaction_options_free(struct transaction_options *options)
{
    for (const struct option_row *row = option_rows; row->name; row++)
        if (row->read == option_names || row->read == option_texts)
            strings_free(member_of(options, row));
    json_free(options->given);
    json_free(options->defaults);
    *options = (struct transaction_options){0};
}

static const struct option_row *find_row(struct slice name)
{
    for (const struct option_row *row = option_rows; row->name; row++)
        if (slice_is(name, row->name))
            return row;
    return NULL;
}

static int refuse_name(struct slice name, bool in_document, struct error *err)
{
    SCOPED(strings_free) struct strings known = {0};
    for (const struct option_row *row = option_rows; row->name; row++)
        if (!in_document || !(row->flags & OPTION_NOT_IN_DOCUMENTS))
            strings_add(&known, row->name);
    AUTO(free) char *list = strings_join(&known, ", ");
    if (in_document)
        return error_set(err, EINVAL, "unknown key %s; the keys here are actions, %s",
                         excerpt_of(name).text, list);
    return error_set(err, EINVAL, "unknown option %s; the options are %s", excerpt_of(name).text,
                     list);
}

/* Any other `%` stands for itself, so that `like 'a%'` needs no escape. */
static struct json *unescape(struct slice value)
{
    static const struct {
        const char *escape;
        char byte;
    } escapes[] = {{"%2C", ','}, {"%2F", '/'}, {"%25", '%'}};
    SCOPED(buffer_free) struct buffer text = {0};
    for (size_t at = 0; at < value.size; at++) {
        char byte = value.data[at];
        for (size_t i = 0; i < COUNT_OF(escapes); i++) {
            if (value.size - at >= 3 && strncasecmp(value.data + at, escapes[i].escape, 3) == 0) {
                byte = escapes[i].byte;
                at += 2;
                break;
            }
        }
        buffer_add_char(&text, byte);
    }
    return json_new_string(buffer_text(&text));
}

/* Takes over the value. */
static int add_parsed(struct json *object, const struct option_row *row, struct json *value,
                      struct error *err)
{
    AUTO(json_free) struct json *own = value;
    struct json *earlier = json_edit(object, row->name);
    if (row->read == option_texts)
        json_push(earlier ? earlier : json_set(object, row->name, json_new_array()), TAKE(own));
    else if (earlier)
        return error_set(err, EINVAL, "the option %s is given twice", row->name);
    else
        json_set(object, row->name, TAKE(own));
    return 0;
}

struct json *transaction_options_parse(const char *text, struct error *err)
{
    if (utf8_valid_prefix(slice_of(text)) < strlen(text)) {
        error_fill(err, EINVAL, "options must be UTF-8");
        return NULL;
    }
    AUTO(json_free) struct json *object = json_new_object();
    while (*(text += strspn(text, ","))) {
        struct slice name = {text, strcspn(text, ",=")};
        const struct option_row *row = find_row(name);
        if (!row) {
            refuse_name(name, false, err);
            return NULL;
        }
        text += name.size;
        bool has_value = *text == '=';
        text += has_value;
        struct slice value = {text,
                              row->flags & OPTION_TAKES_REST ? strlen(text) : strcspn(text, ",")};
        text += has_value ? value.size : 0;
        if (add_parsed(object, row, has_value ? unescape(value) : json_new_bool(true), err) < 0)
            return NULL;
    }
    return TAKE(object);
}

/* Takes over the value. */
static int take_value(struct transaction_options *options, struct json **object,
                      const struct option_row *row, struct json *value, struct error *err)
{
    if (!*object)
        *object = json_new_object();
    return row->read(row, json_set(*object, row->name, value), member_of(options, row), err);
}

/* `7` in a document is `7` in a name. */
static bool values_agree(const struct json *a, const struct json *b)
{
    const char *a_text = json_string(a) ? json_string(a) : json_number_text(a);
    const char *b_text = json_string(b) ? json_string(b) : json_number_text(b);
    return a_text ? text_equal(a_text, b_text) : json_equal(a, b);
}

static int add_member(struct transaction_options *options, const struct option_row *row,
                      const struct json *value, struct error *err)
{
    const struct json *earlier = json_get(options->given, row->name);
    if (!earlier)
        return take_value(options, &options->given, row, json_copy(value), err);
    if (values_agree(earlier, value))
        return 0;
    if (row->read == option_note && json_string(value)) {
        AUTO(free) char *both = mem_printf("%s; %s", json_string(earlier), json_string(value));
        return take_value(options, &options->given, row, json_new_string(both), err);
    }
    AUTO(free) char *new_text = json_to_text(value);
    AUTO(free) char *old_text = json_to_text(earlier);
    return error_set(err, EINVAL, "\"%s\" is %.200s, but the transaction already has %.200s",
                     row->name, new_text, old_text);
}

static int add_object(struct transaction_options *options, const struct json *object,
                      bool is_document, struct error *err)
{
    JSON_EACH (member, object) {
        if (is_document && text_equal(json_key(member), "actions"))
            continue;
        const struct option_row *row = find_row(slice_of(json_key(member)));
        if (!row || (is_document && row->flags & OPTION_NOT_IN_DOCUMENTS))
            return refuse_name(slice_of(json_key(member)), is_document, err);
        if (add_member(options, row, member, err) < 0)
            return -1;
    }
    return 0;
}

int transaction_options_add(struct transaction_options *options, const struct json *object,
                            struct error *err)
{
    return add_object(options, object, false, err);
}

int transaction_options_add_document(struct transaction_options *options,
                                     const struct json *document, struct error *err)
{
    return add_object(options, document, true, err);
}

static const struct json *value_in_force(const struct transaction_options *options,
                                         const struct option_row *row)
{
    const struct json *value = json_get(options->given, row->name);
    return value ? value : json_get(options->defaults, row->name);
}

static bool has_defaults(const struct metadata *metadata)
{
    JSON_EACH (property, metadata ? metadata->properties : NULL)
        if (text_starts_with(json_key(property), PROPERTY_PREFIX))
            return true;
    return false;
}

int transaction_options_add_defaults(struct transaction_options *options,
                                     const struct metadata *metadata, struct error *err)
{
    if (!has_defaults(metadata))
        return 0;
    for (const struct option_row *row = option_rows; row->name; row++) {
        if (!(row->flags & OPTION_HAS_PROPERTY) || value_in_force(options, row))
            continue;
        char key[64] = PROPERTY_PREFIX;
        const char *text = metadata_property(metadata, strncat(key, row->name, sizeof(key) / 2));
        if (text && take_value(options, &options->defaults, row, json_new_string(text), err) < 0)
            return error_wrap(err, "the table property %s", key);
    }
    return 0;
}

int transaction_options_check_property(const char *key, const char *value, struct error *err)
{
    const struct option_row *row = text_starts_with(key, PROPERTY_PREFIX)
                                       ? find_row(slice_of(key + strlen(PROPERTY_PREFIX)))
                                       : NULL;
    SCOPED(transaction_options_free) struct transaction_options options = {0};
    if (row && row->flags & OPTION_HAS_PROPERTY &&
        take_value(&options, &options.defaults, row, json_new_string(value), err) < 0)
        return error_wrap(err, "the property %s", key);
    return 0;
}

struct json *transaction_options_in_force(const struct transaction_options *options)
{
    if (!options->given && !options->defaults)
        return NULL;
    struct json *object = json_new_object();
    for (const struct option_row *row = option_rows; row->name; row++)
        if (value_in_force(options, row))
            json_set(object, row->name, json_copy(value_in_force(options, row)));
    return object;
}

static bool is_on(const struct transaction_options *options, const struct option_row *row)
{
    return value_in_force(options, row) &&
           (row->read != option_switch || *(bool *)member_of(options, row));
}

int transaction_options_check_use(const struct transaction_options *options,
                                  const struct strings *actions, struct error *err)
{
    for (const struct option_row *row = option_rows; row->name; row++) {
        if (!row->with || !json_get(options->given, row->name) || !is_on(options, row))
            continue;
        SCOPED(strings_free) struct strings allowed = {0};
        strings_split(&allowed, row->with, ' ');
        bool used = false;
        for (size_t i = 0; i < allowed.count; i++)
            used |= strings_contain(actions, allowed.items[i]);
        if (!used) {
            AUTO(free) char *list = strings_join(&allowed, " or ");
            return error_set(err, EINVAL, "the option %s goes only with %s", row->name, list);
        }
    }
    return 0;
}

static bool has_one(const struct transaction_options *options, unsigned flag, bool with_flag)
{
    if (!options->given && !options->defaults)
        return false;
    for (const struct option_row *row = option_rows; row->name; row++)
        if (is_on(options, row) && !(row->flags & flag) != with_flag)
            return true;
    return false;
}

bool transaction_options_any(const struct transaction_options *options, enum option_flag flag)
{
    return has_one(options, flag, true);
}

bool transaction_options_all(const struct transaction_options *options, enum option_flag flag)
{
    return !has_one(options, flag, false);
}
