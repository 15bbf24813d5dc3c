#include "catalog/version.h"

#include "base/digest.h"
#include "base/file.h"
#include "catalog/metadata_file.h"
#include "store/location.h"

static char *find_read_only_reason(const struct catalog *catalog, const struct version_parts *parts)
{
    const struct metadata *metadata = parts->metadata;
    if (catalog->read_only_reason)
        return mem_strdup(catalog->read_only_reason);
    if (metadata && metadata_property(metadata, "encryption.key-id"))
        return mem_strdup("the table is encrypted, and bergfs writes only plain files");
    return parts->read_only_reason ? mem_strdup(parts->read_only_reason) : NULL;
}

static struct table_io *open_io(const struct catalog *catalog, const struct version_parts *parts,
                                const char *location)
{
    if (parts->earlier && text_equal(parts->earlier->location, location))
        return table_io_ref(parts->earlier->io);
    AUTO(free) char *root = location_normalise(parts->found_at ? parts->found_at : location);
    return table_io_new(&(struct table_io_options){.store = parts->store,
                                                   .root = root,
                                                   .location = location,
                                                   .found_by_path = parts->found_at != NULL,
                                                   .policy = &catalog->policy});
}

struct table_version *table_version_new(const struct catalog *catalog,
                                        const struct version_parts *parts)
{
    struct table_version *version = NEW(struct table_version);
    version->metadata = metadata_ref(parts->metadata);
    version->location = mem_strdup(parts->metadata ? parts->metadata->location : parts->location);
    version->io = open_io(catalog, parts, version->location);
    version->read_only_reason = find_read_only_reason(catalog, parts);
    struct metadata_name name = {.number = -1};
    if (parts->metadata_file) {
        version->metadata_file = mem_strdup(parts->metadata_file);
        metadata_name_parse(parts->metadata_file, &name);
    }
    version->number = name.number;
    if (!parts->metadata)
        version->staged_uuid = mem_strdup(uuid_random().text);
    return version;
}

const struct table_version *table_version_ref(const struct table_version *version)
{
    if (version)
        refcount_add(&version->refs);
    return version;
}

static bool specs_fit(const struct metadata *metadata, const struct schema *schema)
{
    for (size_t i = 0; i < metadata->specs.count; i++) {
        const struct spec *spec = metadata->specs.items[i];
        for (size_t k = 0; k < spec->field_count; k++) {
            const struct field *source = schema_find_id(schema, spec->fields[k].source_id);
            if (source && !type_promotes_to(&source->type, &spec->fields[k].source_type))
                return false;
        }
    }
    return true;
}

const struct table_version *table_version_for_schema(const struct table_version *version,
                                                     const struct schema *schema)
{
    if (specs_fit(version->metadata, schema))
        return table_version_ref(version);
    AUTO(edit_free) struct edit *edit = edit_begin(version->metadata);
    struct error ignored; /* only a schema that is new to the table can be refused */
    edit_set_schema(edit, schema, &ignored);
    struct table_version *rebound = NEW(struct table_version);
    rebound->metadata = edit_finish(edit, NULL, NULL);
    rebound->io = table_io_ref(version->io);
    rebound->location = mem_strdup(version->location);
    rebound->number = -1;
    return rebound;
}

void table_version_unref(const struct table_version *version)
{
    if (!version || !refcount_drop(&version->refs))
        return;
    if (version->in_scratch)
        file_remove_tree(version->location);
    metadata_unref(version->metadata);
    table_io_unref(version->io);
    free(version->location);
    free(version->metadata_file);
    free(version->read_only_reason);
    free(version->staged_uuid);
    free(version->etag);
    free((void *)version);
}
