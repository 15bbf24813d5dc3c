/* Action documents, one a line, applied in turn to a table that lives in memory. */
#include "base/clock.h"
#include "base/lock.h"
#include "base/map.h"
#include "store/backend.h"
#include "tests/fuzz/fuzz.h"
#include "txn/actions/actions.h"
#include "txn/transaction.h"

#define ROOT "s3://fuzz/table"
#define MOST_DOCUMENTS 12

struct memory_store {
    struct store store;
    pthread_mutex_t lock;
    struct map files; /* path -> spool */
    struct arena paths;
};

struct memory_upload {
    struct upload upload;
    struct spool *spool; /* the store's */
};

static int memory_write(struct upload *upload, struct slice bytes, struct error *err)
{
    struct spool *spool = ((struct memory_upload *)upload)->spool;
    return spool_write(spool, spool_size(spool), bytes, err);
}

static void memory_abort(struct upload *upload)
{
    free(upload);
}

static int memory_finish(struct upload *upload, struct error *err)
{
    (void)err;
    free(upload);
    return 0;
}

static struct upload *memory_create(struct store *store, const char *path, struct error *err)
{
    (void)err;
    struct memory_store *memory = (struct memory_store *)store;
    struct memory_upload *upload = NEW(struct memory_upload);
    *upload = (struct memory_upload){{memory_write, memory_finish, memory_abort}, spool_new()};
    HOLD(&memory->lock);
    map_put(&memory->files, slice_of(arena_strdup(&memory->paths, path)), upload->spool);
    return &upload->upload;
}

static struct object *memory_open(struct store *store, const char *path, struct error *err)
{
    struct memory_store *memory = (struct memory_store *)store;
    HOLD(&memory->lock);
    struct spool *spool = map_get(&memory->files, slice_of(path));
    if (!spool)
        error_fill(err, ENOENT, "%s is not there", path);
    return spool ? object_of_spool(spool, path) : NULL;
}

static int memory_keep(struct store *store, const char *path, struct error *err)
{
    (void)store, (void)path, (void)err;
    return 0;
}

static void memory_free(struct store *store)
{
    struct memory_store *memory = (struct memory_store *)store;
    size_t cursor = 0;
    for (const struct map_entry *entry; (entry = map_next(&memory->files, &cursor));)
        spool_unref(entry->value);
    map_free(&memory->files);
    arena_free(&memory->paths);
    free(memory);
}

static struct table_version *empty_folder(void)
{
    static const struct store_ops ops = {
        .open = memory_open, .create = memory_create, .remove = memory_keep, .free = memory_free};
    struct memory_store *memory = NEW(struct memory_store);
    memory->store.ops = &ops;
    pthread_mutex_init(&memory->lock, NULL);
    AUTO(store_unref) struct store *store = &memory->store;
    /* Confined, so that no path leads to a real file or host. */
    struct path_policy policy = {.confined = true};
    struct table_version *version = NEW(struct table_version);
    version->io =
        table_io_new(&(struct table_io_options){.store = store, .root = ROOT, .policy = &policy});
    version->location = mem_strdup(ROOT);
    version->staged_uuid = mem_strdup(uuid_random().text);
    return version;
}

/* Whatever commits must be readable again. */
static struct table_version *next_version(struct attempt *attempt)
{
    struct error err;
    SCOPED(strings_free) struct strings dropped = {0};
    SCOPED(buffer_free) struct buffer text = {0};
    AUTO(metadata_unref) const struct metadata *edited = edit_finish(attempt->edit, NULL, &dropped);
    metadata_write(&text, edited);
    struct table_version *version = NEW(struct table_version);
    version->metadata = metadata_parse(&text, &err);
    version->io = table_io_ref(attempt->head->io);
    version->location = mem_strdup(ROOT);
    if (!version->metadata || attempt_flush(attempt, &err) < 0)
        abort();
    AUTO(plan_free)
    const struct plan *plan = plan_load(version, version->metadata->current, WITH_METRICS, &err);
    if (!plan)
        abort();
    return version;
}

/* Returns the new version, or NULL if nothing was committed. */
static struct table_version *apply_line(const struct table_version *head, struct slice line)
{
    struct error err;
    AUTO(json_free) struct json *document = json_parse(line, &err);
    if (!document)
        document = rollback_document(line, &err);
    AUTO(transaction_free) struct transaction *transaction = transaction_new(NULL, head);
    struct input input = {.role = ROLE_DOCUMENT, .document = document};
    if (!document || transaction_add_input(transaction, &input, &err) < 0)
        return NULL;
    struct intent *intent = &transaction->intent;
    for (size_t i = 0; i < intent->steps.count; i++)
        if (intent->steps.items[i].action->apply == action_drop_table ||
            intent->steps.items[i].action->apply == action_clone)
            return NULL; /* these need a catalog */
    if (intent->options.id) {
        intent->digest = id_digest_document(document);
        transaction_record_id(transaction, intent->options.id, &intent->digest);
    }
    transaction->may_work = true;
    SCOPED(attempt_free) struct attempt attempt = {.head = head};
    if (transaction_rehearse(transaction, head))
        transaction_apply(transaction, &attempt);
    return attempt.edit ? next_version(&attempt) : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(table_version_unref) const struct table_version *head = empty_folder();
    struct slice rest = {(const char *)data, size};
    for (int count = 0; rest.size && count < MOST_DOCUMENTS; count++) {
        const char *end = memchr(rest.data, '\n', rest.size);
        size_t length = end ? (size_t)(end - rest.data) + 1 : rest.size;
        struct table_version *next = apply_line(head, (struct slice){rest.data, length});
        if (next) {
            table_version_unref(head);
            head = next;
        }
        rest = (struct slice){rest.data + length, rest.size - length};
    }
    return 0;
}
