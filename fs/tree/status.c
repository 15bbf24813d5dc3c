/* .bergfs/: how the mount is doing. */
#include "base/log.h"
#include "base/metrics.h"
#include "fs/tree/tree.h"

static const struct {
    const char *name;
    void (*write)(struct buffer *out);
} files[] = {
    {"errors", log_write_recent},
    {"metrics", metrics_write},
};

static struct node *status_lookup(struct node *directory, const struct request *request,
                                  const char *name, struct error *err)
{
    (void)request;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (text_equal(name, files[i].name)) {
            struct buffer content = {0};
            files[i].write(&content);
            return node_of_content(directory, name, &content);
        }
    }
    return error_absent(err);
}

static int status_list(struct node *directory, struct listing *listing, struct error *err)
{
    (void)directory, (void)err;
    for (size_t i = 0; i < COUNT_OF(files); i++)
        listing_add(listing, files[i].name, S_IFREG);
    return 0;
}

const struct node_kind status_kind = {
    .mode = READ_ONLY_DIRECTORY,
    .name_cache = CACHE_FOREVER,
    .attribute_cache = CACHE_FOREVER,
    .lookup = status_lookup,
    .list = status_list,
};
