/* set-spec, and the terms of `partition-by`: `region`, `day(placed)`, `bucket(16, id)`. */
#include "base/limits.h"
#include "model/value_text.h"
#include "txn/actions/actions.h"
#include "txn/actions/transform_term.h"
#include "txn/draft/evolution.h"

/* The suffixes of partition field names are Java's. */
static const struct function {
    const char *name, *suffix;
    bool has_width;
} functions[] = {
    [TRANSFORM_IDENTITY] = {"identity", "", false},
    [TRANSFORM_YEAR] = {"year", "_year", false},
    [TRANSFORM_MONTH] = {"month", "_month", false},
    [TRANSFORM_DAY] = {"day", "_day", false},
    [TRANSFORM_HOUR] = {"hour", "_hour", false},
    [TRANSFORM_BUCKET] = {"bucket", "_bucket", true},
    [TRANSFORM_TRUNCATE] = {"truncate", "_trunc", true},
    [TRANSFORM_VOID] = {"void", "_null", false},
};

static int parse_function(struct slice name, struct transform *out, struct error *err)
{
    for (size_t kind = 0; kind < COUNT_OF(functions); kind++) {
        if (utf8_equal_ignoring_case(name, slice_of(functions[kind].name))) {
            out->kind = (enum transform_kind)kind;
            return 0;
        }
    }
    return error_set(err, EINVAL,
                     "there is no such transform; there are identity, year, month, day, hour, "
                     "bucket, truncate and void");
}

/* Takes `16,` off the front of `arguments`. */
static int parse_width(struct slice *arguments, struct transform *out, struct error *err)
{
    const char *comma = memchr(arguments->data, ',', arguments->size);
    int64_t width = 0;
    if (!comma ||
        !slice_to_int64(slice_trim((struct slice){arguments->data, comma - arguments->data}),
                        &width) ||
        width < 1 || width > INT32_MAX)
        return error_set(err, EINVAL, "write %s(N, column), where N is a positive integer",
                         functions[out->kind].name);
    out->width = (int32_t)width;
    *arguments = (struct slice){comma + 1, arguments->data + arguments->size - comma - 1};
    return 0;
}

int transform_term_parse(const struct schema *schema, const char *text, struct transform_term *out,
                         struct error *err)
{
    *out = (struct transform_term){.source = schema_find_name(schema, text, NULL, err)};
    const char *open = strchr(text, '(');
    if (out->source || !open)
        return out->source ? 0 : -1;
    struct slice arguments = slice_trim(slice_of(open + 1));
    if (!arguments.size || arguments.data[--arguments.size] != ')')
        return error_set(err, EINVAL, "the closing parenthesis is missing");
    if (parse_function(slice_trim((struct slice){text, open - text}), &out->transform, err) < 0 ||
        (functions[out->transform.kind].has_width &&
         parse_width(&arguments, &out->transform, err) < 0))
        return -1;
    arguments = slice_trim(arguments);
    AUTO(free) char *name = mem_strndup(arguments.data, arguments.size);
    out->source = schema_find_name(schema, name, NULL, err);
    return out->source ? 0 : -1;
}

static const struct partition_field *find_term(const struct spec *spec,
                                               const struct transform_term *term)
{
    for (size_t i = 0; i < spec->field_count; i++) {
        const struct partition_field *field = &spec->fields[i];
        if (field->source_id == term->source->id &&
            transform_equal(field->transform, term->transform))
            return field;
    }
    return NULL;
}

int transform_term_check(const struct schema *schema, const struct transform_term *term,
                         const char *verb, struct error *err)
{
    const struct field *source = term->source;
    if (!schema_has_one_value(schema, source->id))
        return error_set(err, EINVAL, "a column inside a list or a map cannot %s a table", verb);
    if (type_is_nested(&source->type) || !transform_accepts(term->transform, &source->type))
        return error_set(err, EINVAL, "%s does not apply to %s",
                         functions[term->transform.kind].name, type_text(&source->type).text);
    return 0;
}

static int check_term(const struct schema *schema, const struct spec *spec,
                      const struct transform_term *term, struct error *err)
{
    if (transform_term_check(schema, term, "partition", err) < 0)
        return -1;
    return find_term(spec, term) ? error_set(err, EINVAL, "it is given twice") : 0;
}

static bool names_other_field(const struct spec *spec, const char *name, int32_t field_id)
{
    for (size_t i = 0; i < spec->field_count; i++)
        if (spec->fields[i].field_id != field_id && text_equal(spec->fields[i].name, name))
            return true;
    return false;
}

/* Engines merge the fields of all specs into one struct, so a name keeps one meaning. */
static bool name_is_taken(const struct metadata *metadata, const struct schema *schema,
                          const struct spec *spec, const struct partition_field *field)
{
    if (partition_name_clashes(field, schema))
        return true;
    for (size_t i = 0; i < metadata->specs.count; i++)
        if (names_other_field(metadata->specs.items[i], field->name, field->field_id))
            return true;
    return names_other_field(spec, field->name, field->field_id);
}

/* A term that the table has had before keeps its field id, and if it can its name. */
static void add_term(const struct metadata *metadata, const struct schema *schema,
                     struct spec *spec, const struct transform_term *term, int32_t *last_id)
{
    const struct partition_field *old = NULL;
    for (size_t i = metadata->specs.count; i && !old; i--)
        old = find_term(metadata->specs.items[i - 1], term);
    AUTO(free) char *column = schema_name_of(schema, term->source->id);
    AUTO(free) char *plain = mem_printf("%s%s", column, functions[term->transform.kind].suffix);
    AUTO(free) char *numbered = NULL;
    struct partition_field field = {.source_id = term->source->id,
                                    .field_id = old ? old->field_id : ++*last_id,
                                    .name = old ? old->name : plain,
                                    .transform = term->transform};
    for (int64_t n = MAX(term->transform.width, 1); name_is_taken(metadata, schema, spec, &field);
         n++) {
        free(numbered);
        field.name = numbered = mem_printf("%s_%lld", plain, (long long)n);
    }
    spec_add_field(spec, field.source_id, field.field_id, field.name, field.transform);
}

struct spec *spec_from_terms(const struct metadata *metadata, const struct schema *schema,
                             const struct json *terms, struct error *err)
{
    int32_t last_id = MAX(metadata->last_partition_id, FIRST_PARTITION_FIELD_ID - 1);
    if (json_count(terms) > LIMIT_PARTITION_FIELDS ||
        last_id > INT32_MAX - LIMIT_PARTITION_FIELDS) {
        error_fill(err, EFBIG, "more than the limit of %d partition fields",
                   LIMIT_PARTITION_FIELDS);
        return NULL;
    }
    AUTO(spec_unref) struct spec *spec = spec_new();
    JSON_EACH (item, terms) {
        struct transform_term term;
        if (transform_term_parse(schema, json_string(item), &term, err) < 0 ||
            check_term(schema, spec, &term, err) < 0) {
            error_prepend(err, "partition-by %s", excerpt_of(slice_of(json_string(item))).text);
            return NULL;
        }
        add_term(metadata, schema, spec, &term, &last_id);
    }
    return TAKE(spec);
}

int action_set_spec(struct draft *draft, struct step *step, struct error *err)
{
    const struct metadata *view = draft_view(draft);
    AUTO(spec_unref)
    struct spec *spec = spec_from_terms(view, view->schema, argument(step, "partition-by"), err);
    return spec ? draft_set_shape(draft, view->schema, spec, err) : -1;
}
