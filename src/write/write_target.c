#include "write/write_target.h"

#include "store/location.h"

struct write_target write_target_of(struct table_io *io, const struct metadata *metadata)
{
    return (struct write_target){.io = io,
                                 .schema = metadata->schema,
                                 .spec = metadata->spec,
                                 .properties = metadata->properties,
                                 .sort_order = metadata_default_sort_order(metadata)};
}

struct write_target write_target_copy(const struct write_target *target)
{
    return (struct write_target){
        .io = table_io_ref(target->io),
        .schema = schema_ref(target->schema),
        .spec = spec_ref(target->spec),
        .properties = target->properties ? json_copy(target->properties) : NULL,
        .file_size = target->file_size,
        .sort_order = sort_order_applies(&target->sort_order, target->schema)
                          ? target->sort_order
                          : (struct sort_order){0},
    };
}

void write_target_free(struct write_target *copy)
{
    json_free((struct json *)copy->properties);
    spec_unref(copy->spec);
    schema_unref(copy->schema);
    table_io_unref(copy->io);
}

/* Relative to the root. The property is a recorded path, so it follows a table that was moved. */
static char *data_folder(const struct write_target *target)
{
    const char *property = json_string(json_get(target->properties, "write.data.path"));
    if (!property)
        return mem_strdup("data");
    AUTO(free) char *recorded = table_io_record(target->io, table_io_root(target->io));
    AUTO(free) char *location = location_normalise(recorded);
    AUTO(free) char *path = location_normalise(property);
    const char *below = location_below(path, location);
    return mem_strdup(below && *below ? below : "data");
}

struct upload *write_target_create(const struct write_target *target, const char *base_name,
                                   struct strings *written, char **recorded, struct error *err)
{
    AUTO(free) char *folder = data_folder(target);
    AUTO(free) char *name = mem_printf("%s/%s", folder, base_name);
    return table_io_create(target->io, name, written, recorded, err);
}
