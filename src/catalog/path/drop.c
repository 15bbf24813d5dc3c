/* A folder stops being a table when its last metadata file goes. */
#include "catalog/path/path.h"

static int remove_named(const struct table_folder *folder, const struct table_version *version,
                        const char *name, struct error *err)
{
    AUTO(free) char *path = table_folder_file(folder, name);
    return text_equal(path, version->metadata_file) ? 0 : table_io_remove(version->io, path, err);
}

/* The newest file goes last, so that no older version is ever taken for the table. */
int path_drop_table(struct catalog *catalog, const struct strings *name,
                    const struct table_version *version, struct error *err)
{
    SCOPED(table_folder_free) struct table_folder folder = table_folder_of(catalog, name);
    SCOPED(metadata_listing_free) struct metadata_listing listing = {0};
    if (metadata_listing_read(&folder, &listing, err) < 0)
        return -1;
    if (!listing.files.count || listing.files.items[0].parsed.number != version->number)
        return error_set(err, EBUSY, "another writer has changed the table meanwhile");
    if (remove_named(&folder, version, HINT_NAME, err) < 0)
        return -1;
    for (size_t i = listing.files.count; i--;)
        if (remove_named(&folder, version, listing.files.items[i].name, err) < 0)
            return -1;
    return table_io_remove(version->io, version->metadata_file, err);
}
