/* Reading the keys of a step. */
#include "base/limits.h"
#include "base/moment.h"
#include "model/value_text.h"
#include "txn/actions/actions.h"

const struct json *argument(const struct step *step, const char *key)
{
    return json_get(step->arguments, key);
}

const char *argument_string(const struct step *step, const char *key)
{
    return json_string(argument(step, key));
}

bool argument_is_true(const struct step *step, const char *key)
{
    return json_is_true(argument(step, key));
}

bool step_is_dry_run(const struct intent *intent, const struct step *step)
{
    return intent->options.dry_run || argument_is_true(step, "dry-run");
}

bool step_only_counts(const struct draft *draft, const struct step *step)
{
    const struct intent *intent = draft->intent;
    return argument_is_true(step, "dry-run") ||
           (intent->options.dry_run && step == &intent->steps.items[intent->steps.count - 1]);
}

static bool lies_in_structs(const struct type *type, int32_t id)
{
    for (size_t i = 0; type->kind == TYPE_STRUCT && i < type->field_count; i++)
        if (type->fields[i].id == id || lies_in_structs(&type->fields[i].type, id))
            return true;
    return false;
}

const struct field *argument_column(const struct schema *schema, const char *name,
                                    struct error *err)
{
    const struct field *field = schema_find_name(schema, name, NULL, err);
    if (!field || lies_in_structs(&schema->root, field->id))
        return field;
    error_fill(err, EINVAL, "'%s' lies inside a list or a map", name);
    return NULL;
}

const char *scalar_text(const struct json *value)
{
    if (json_kind(value) == JSON_BOOL)
        return json_is_true(value) ? "true" : "false";
    return json_string(value) ? json_string(value) : json_number_text(value);
}

const struct snapshot *argument_snapshot(const struct draft *draft, const struct step *step,
                                         const char *key, struct error *err)
{
    return argument_snapshot_of(draft_view(draft), step, key, err);
}

const struct snapshot *argument_snapshot_of(const struct metadata *metadata,
                                            const struct step *step, const char *key,
                                            struct error *err)
{
    const struct json *value = argument(step, key);
    const char *text = scalar_text(value);
    snapshot_id id;
    if (!snapshot_id_parse(slice_of(text), &id)) {
        const struct ref *ref = metadata_find_ref(metadata, text);
        if (!ref) {
            error_fill(err, json_string(value) ? ENOENT : EINVAL, "there is no snapshot or ref %s",
                       excerpt_of(slice_of(text)).text);
            return NULL;
        }
        id = ref->snapshot;
    }
    const struct snapshot *snapshot = metadata_snapshot(metadata, id);
    if (!snapshot)
        error_fill(err, ENOENT, "there is no snapshot %s", snapshot_id_text(id).text);
    return snapshot;
}

int argument_time(const struct intent *intent, const struct step *step, const char *key,
                  int64_t *time_ms, struct error *err)
{
    const char *text = scalar_text(argument(step, key));
    if (!text)
        return 0;
    AUTO(free) char *age = mem_printf("%s-ago", text);
    if (time_parse(slice_of(age), intent->began_ms, time_ms, err) == 0 ||
        time_parse(slice_of(text), intent->began_ms, time_ms, err) == 0)
        return 0;
    return error_wrap(err, "\"%s\"", key);
}

int check_name(const char *name, struct error *err)
{
    if (!*name)
        return error_set(err, EINVAL, "\"name\" cannot be empty");
    if (strlen(name) > LIMIT_NAME_BYTES)
        return error_set(err, EFBIG, "\"name\" is longer than the limit of %d bytes",
                         LIMIT_NAME_BYTES);
    /* C0 is how U+0000 starts in a JSON tree. */
    for (const unsigned char *at = (const unsigned char *)name; *at; at++)
        if (*at < ' ' || *at == 0xc0)
            return error_set(err, EINVAL, "\"name\" cannot hold control characters");
    return 0;
}
