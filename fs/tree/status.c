/* .bergfs/: how the mount is doing. */
#include "base/log.h"
#include "base/metrics.h"
#include "fs/core/recent_lines.h"
#include "fs/tree/tree.h"

static void write_errors(struct node *directory, struct buffer *out)
{
    (void)directory;
    log_write_recent(out);
}

static struct node *status_lookup(struct node *directory, const struct request *request,
                                  const char *name, struct error *err)
{
    (void)request;
    if (text_equal(name, "errors"))
        return node_of_recent_lines(directory, name, write_errors);
    if (!text_equal(name, "metrics"))
        return error_absent(err);
    struct buffer content = {0};
    metrics_write(&content);
    return node_of_content(directory, name, &content);
}

static int status_list(struct node *directory, struct listing *listing, struct error *err)
{
    (void)directory, (void)err;
    listing_add(listing, "errors", S_IFREG);
    listing_add(listing, "metrics", S_IFREG);
    return 0;
}

const struct node_kind status_kind = {
    .mode = READ_ONLY_DIRECTORY,
    .name_cache = CACHE_FOREVER,
    .attribute_cache = CACHE_FOREVER,
    .lookup = status_lookup,
    .list = status_list,
};
