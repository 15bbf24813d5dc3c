/* Branches and tags as JSON. */
#include "model/metadata_internal.h"

static const struct {
    const char *key;
    size_t offset;
} retention_keys[] = {
    {"min-snapshots-to-keep", offsetof(struct ref, min_snapshots_to_keep)},
    {"max-snapshot-age-ms", offsetof(struct ref, max_snapshot_age_ms)},
    {"max-ref-age-ms", offsetof(struct ref, max_ref_age_ms)},
};

int ref_from_json(struct ref *out, const char *name, const struct json *json, struct arena *arena,
                  struct error *err)
{
    *out = (struct ref){.name = arena_strdup(arena, name)};
    if (!snapshot_id_from_json(json_get(json, "snapshot-id"), &out->snapshot))
        return error_set(err, EINVAL, "ref \"%s\" has no \"snapshot-id\"", name);
    const char *type = json_string(json_get(json, "type"));
    if (!text_equal(type, "branch") && !text_equal(type, "tag"))
        return error_set(err, EINVAL, "ref \"%s\" is neither a branch nor a tag", name);
    out->type = text_equal(type, "tag") ? REF_TAG : REF_BRANCH;

    AUTO(json_free) struct json *other = json_copy(json);
    json_remove(other, "snapshot-id");
    json_remove(other, "type");
    for (size_t i = 0; i < COUNT_OF(retention_keys); i++) {
        const char *key = retention_keys[i].key;
        int64_t *field = (int64_t *)((char *)out + retention_keys[i].offset);
        if (json_kind(json_get(json, key)) != JSON_NULL &&
            json_need_int64(json, key, field, err) < 0)
            return error_wrap(err, "ref \"%s\"", name);
        json_remove(other, key);
    }
    if (json_first(other)) {
        AUTO(free) char *text = json_to_text(other);
        out->other = arena_strdup(arena, text);
    }
    return 0;
}

struct json *ref_to_json(const struct ref *ref)
{
    struct json *json = json_new_object();
    json_set(json, "snapshot-id", snapshot_id_to_json(ref->snapshot));
    json_set_string(json, "type", ref->type == REF_TAG ? "tag" : "branch");
    for (size_t i = 0; i < COUNT_OF(retention_keys); i++) {
        int64_t value = *(const int64_t *)((const char *)ref + retention_keys[i].offset);
        if (value)
            json_set_int(json, retention_keys[i].key, value);
    }
    struct error ignored;
    AUTO(json_free)
    struct json *other = ref->other ? json_parse(slice_of(ref->other), &ignored) : NULL;
    JSON_EACH (member, other)
        json_set(json, json_key(member), json_copy(member));
    return json;
}
