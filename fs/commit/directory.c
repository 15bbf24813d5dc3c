/* commit/ and once/: their fixed names, and which of the others are staged. */
#include "fs/commit/area.h"

#include <strings.h>

#include "fs/commit/failed.h"
#include "fs/commit/help.h"
#include "fs/commit/job.h"
#include "fs/commit/listed_ids.h"
#include "fs/commit/open_writers.h"
#include "fs/commit/staging.h"
#include "fs/commit/writer.h"
#include "fs/core/recent_lines.h"

#define SETTLE_PATIENCE_MS 2000

#define DIRECTORY_NAME "commit"
#define PROPERTY_STRICT_NAMES "commit.strict-names"

struct commit_node {
    struct node node;
    struct json *options; /* NULL for plain commit/ */
};

static const struct node_kind commit_kind, once_kind;

static void write_help(struct node *directory, struct buffer *out)
{
    (void)directory;
    buffer_add_text(out, commit_help);
}

static void write_results(struct node *directory, struct buffer *out)
{
    struct commit_area *area = area_of(directory->table);
    open_writers_await_closes(area->open_writers);
    if (job_any_unknown(area))
        background_job_run(area->settle, SETTLE_PATIENCE_MS, &(struct error){0});
    results_write(area->results, out);
}

static const struct fixed_name {
    const char *name;
    const struct node_kind *directory;
    lines_writer *write;
} fixed_names[] = {
    {"failed", &failed_directory_kind, NULL},
    {"help", NULL, write_help},
    {"once", &once_kind, NULL},
    {"results", NULL, write_results},
};

static const struct fixed_name *find_fixed(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(fixed_names); i++)
        if (strcmp(fixed_names[i].name, name) == 0)
            return &fixed_names[i];
    return NULL;
}

bool place_of(struct node *directory, struct place *out)
{
    *out = (struct place){.staged = staging_children(directory)};
    if (!out->staged && directory->kind != &commit_kind && directory->kind != &once_kind)
        return false;
    out->area = area_of(directory->table);
    if (!out->staged) {
        bool once = directory->kind == &once_kind;
        out->staged = once ? &out->area->staged_once : &out->area->staged;
        out->prefix = once ? ONCE_PREFIX : "";
        out->options = ((struct commit_node *)(once ? directory->parent : directory))->options;
    }
    return true;
}

struct address area_address(struct commit_area *area, const char *name, const struct json *options)
{
    struct address address = {name, options, .strict = options};
    if (options || !commit_name_depends_on_strictness(name))
        return address;
    AUTO(table_version_unref)
    const struct table_version *base = table_writer_append_base(area->writer, &(struct error){0});
    if (!base)
        base = table_known(area->writer->table);
    const char *value =
        base && base->metadata ? metadata_property(base->metadata, PROPERTY_STRICT_NAMES) : NULL;
    address.strict = value && strcasecmp(value, "true") == 0;
    return address;
}

char *place_transaction_name(const struct place *place, const char *name, struct error *err)
{
    if (*place->prefix || !find_fixed(name))
        return mem_printf("%s%s", place->prefix, name);
    error_fill(err, EPERM, "%s is part of commit/, and names no transaction", name);
    return NULL;
}

int place_setattr(struct node *node, const struct request *request, struct handle *handle,
                  int64_t size, struct error *err)
{
    (void)node, (void)request, (void)handle, (void)size, (void)err;
    return 0;
}

int reply_from_spool(const struct spool *spool, int64_t offset, size_t size,
                     struct read_reply *reply, struct error *err)
{
    reply->size = MIN((int64_t)size, MAX(spool_size(spool) - offset, 0));
    char *out = buffer_extend(&reply->bytes, reply->size);
    return reply->size ? spool_read(spool, offset, out, reply->size, err) : 0;
}

static struct node *lookup_input(struct node *directory, const struct request *request,
                                 const char *name, struct error *err)
{
    return commit_name_is_temporary(name) ? staging_lookup(directory, request, name, err)
                                          : writer_lookup(directory, request, name, err);
}

static struct node *create_input(struct node *directory, const struct request *request,
                                 const char *name, struct handle *handle, struct error *err)
{
    return commit_name_is_temporary(name) ? staging_create(directory, request, name, handle, err)
                                          : writer_create(directory, request, name, handle, err);
}

static int unlink_input(struct node *directory, const struct request *request, const char *name,
                        struct error *err)
{
    return commit_name_is_temporary(name) ? staging_remove(directory, request, name, err)
                                          : writer_unlink(directory, request, name, err);
}

static int rename_input(struct node *directory, const struct request *request, const char *name,
                        struct node *new_directory, const char *new_name, bool no_replace,
                        struct error *err)
{
    if (!commit_name_is_temporary(name))
        return error_set(err, EPERM, "only a temporary name, such as .%s, can be renamed", name);
    return staging_rename(directory, request, name, new_directory, new_name, no_replace, err);
}

static struct node *commit_lookup(struct node *directory, const struct request *request,
                                  const char *name, struct error *err)
{
    const struct fixed_name *fixed = find_fixed(name);
    if (!fixed)
        return lookup_input(directory, request, name, err);
    if (fixed->directory)
        return node_share(node_new(fixed->directory, directory, name), NULL);
    return node_of_recent_lines(directory, name, fixed->write);
}

static int commit_list(struct node *directory, struct listing *listing, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(fixed_names); i++)
        listing_add(listing, fixed_names[i].name, fixed_names[i].directory ? S_IFDIR : S_IFREG);
    return staging_list(directory, listing, err);
}

static int once_list(struct node *directory, struct listing *listing, struct error *err)
{
    struct place place;
    place_of(directory, &place);
    return listed_ids_list(&place, listing, err) < 0 ? -1 : staging_list(directory, listing, err);
}

static void commit_destroy(struct node *node)
{
    json_free(((struct commit_node *)node)->options);
}

#define TAKES_INPUTS                                                                               \
    .mode = S_IFDIR | 0777, .name_cache = CACHE_BRIEFLY, .attribute_cache = CACHE_BRIEFLY,         \
    .setattr = place_setattr, .create = create_input, .mkdir = staging_mkdir,                      \
    .unlink = unlink_input, .rmdir = staging_remove, .rename = rename_input

static const struct node_kind commit_kind = {TAKES_INPUTS, .size = sizeof(struct commit_node),
                                             .destroy = commit_destroy, .lookup = commit_lookup,
                                             .list = commit_list};
static const struct node_kind once_kind = {TAKES_INPUTS, .lookup = lookup_input, .list = once_list};

bool commit_is_directory_name(const char *name)
{
    return text_equal(name, DIRECTORY_NAME) || text_starts_with(name, DIRECTORY_NAME ",");
}

struct node *commit_directory(struct node *parent, const char *name, struct error *err)
{
    const char *text = name + strlen(DIRECTORY_NAME);
    AUTO(json_free) struct json *options = *text ? transaction_options_parse(text, err) : NULL;
    SCOPED(transaction_options_free) struct transaction_options checked = {0};
    if (*text && (!options || transaction_options_add(&checked, options, err) < 0))
        return NULL;
    struct commit_node *directory = (struct commit_node *)node_new(&commit_kind, parent, name);
    directory->options = TAKE(options);
    return node_share(&directory->node, NULL);
}
