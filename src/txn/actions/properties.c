/* set-properties and remove-properties. */
#include "model/value_text.h"
#include "txn/actions/actions.h"

/* Java takes these for fields of the metadata, and refuses them as properties. */
static const char *const reserved_keys[] = {
    "format-version",
    "uuid",
    "snapshot-count",
    "current-snapshot-id",
    "current-schema",
    "current-snapshot-summary",
    "default-sort-order",
    "default-partition-spec",
    "current-snapshot-timestamp-ms",
};

bool property_is_reserved(const char *key)
{
    bool reserved = text_starts_with(key, "bergfs.");
    for (size_t i = 0; i < COUNT_OF(reserved_keys); i++)
        reserved |= text_equal(key, reserved_keys[i]);
    return reserved;
}

static int check_key(const char *key, struct error *err)
{
    if (!*key)
        return error_set(err, EINVAL, "a property needs a name");
    if (property_is_reserved(key))
        return error_set(err, EINVAL, "the property %s is reserved",
                         excerpt_of(slice_of(key)).text);
    return 0;
}

static int check_mapping(const char *text, struct error *err)
{
    AUTO(json_free) struct json *mapping = json_parse(slice_of(text), err);
    if (json_kind(mapping) != JSON_ARRAY)
        return error_set(err, EINVAL, PROPERTY_NAME_MAPPING " must be the text of a JSON array");
    return 0;
}

int properties_set_all(struct draft *draft, const struct json *properties, struct error *err)
{
    if (format_version_set(draft, properties, err) < 0)
        return -1;
    JSON_EACH (property, properties) {
        const char *key = json_key(property), *value = scalar_text(property);
        if (text_equal(key, PROPERTY_FORMAT_VERSION))
            continue;
        if (check_key(key, err) < 0)
            return -1;
        if (!value)
            return error_set(err, EINVAL, "the property %s must be a string, not %s",
                             excerpt_of(slice_of(key)).text, json_kind_name(json_kind(property)));
        if (text_equal(key, PROPERTY_NAME_MAPPING) && check_mapping(value, err) < 0)
            return -1;
        if (transaction_options_check_property(key, value, err) < 0)
            return -1;
        if (!text_equal(value, metadata_property(draft_view(draft), key)))
            edit_set_property(draft_edit(draft), key, value);
    }
    return 0;
}

int action_set_properties(struct draft *draft, struct step *step, struct error *err)
{
    return properties_set_all(draft, argument(step, "properties"), err);
}

int action_remove_properties(struct draft *draft, struct step *step, struct error *err)
{
    JSON_EACH (item, argument(step, "keys")) {
        const char *key = json_string(item);
        if (check_key(key, err) < 0)
            return -1;
        if (!metadata_property(draft_view(draft), key))
            continue;
        if (text_equal(key, PROPERTY_NAME_MAPPING))
            return error_set(err, EINVAL, "files without field ids cannot be read without %s", key);
        edit_remove_property(draft_edit(draft), key);
    }
    return 0;
}
