#include "store/open/open.h"

#include "store/azure/azure.h"
#include "store/gcs/gcs.h"
#include "store/s3/s3.h"

static struct store *open_local(const struct store_options *options, struct error *err)
{
    (void)options, (void)err;
    return store_open_local(NULL);
}

static const struct store_kind {
    const char *prefix; /* of a normalised path; store/location.c has the other spellings */
    const char *setting_prefixes[2];
    struct store *(*open)(const struct store_options *options, struct error *err);
} kinds[] = {
    {"/", {NULL}, open_local},
    {"s3://", {"s3.", "client."}, store_open_s3},
    {"gs://", {"gcs."}, store_open_gcs},
    {"abfss://", {"adls."}, store_open_azure},
};

_Static_assert(COUNT_OF(kinds) <= COUNT_OF(((struct stores *)0)->of_kind), "a slot for each kind");

static const struct store_kind *kind_of(const char *path, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_starts_with(path, kinds[i].prefix))
            return &kinds[i];
    error_fill(err, ENOTSUP, "%s is neither on local disk nor on S3, GCS or Azure", path);
    return NULL;
}

bool store_knows_remote(const char *path)
{
    const struct store_kind *kind = kind_of(path, &(struct error){0});
    return kind && kind->open != open_local;
}

char *store_complete_location(const char *path, struct error *err)
{
    const struct store_kind *kind = kind_of(path, err);
    if (kind && kind->open == store_open_azure)
        return azure_complete_location(path, err);
    return mem_strdup(path);
}

struct store *store_open_for(const char *path, const struct store_options *options,
                             struct error *err)
{
    const struct store_kind *kind = kind_of(path, err);
    if (!kind && options && options->release)
        options->release(options->context);
    return kind ? kind->open(options ? options : &(struct store_options){0}, err) : NULL;
}

static bool mentions(const struct json *settings, const struct store_kind *kind)
{
    JSON_EACH (member, settings)
        for (size_t i = 0; i < COUNT_OF(kind->setting_prefixes) && kind->setting_prefixes[i]; i++)
            if (text_starts_with(json_key(member), kind->setting_prefixes[i]))
                return true;
    return false;
}

bool store_is_mentioned(const char *path, const struct json *settings)
{
    const struct store_kind *kind = kind_of(path, &(struct error){0});
    return kind && mentions(settings, kind);
}

int store_check_settings(const struct json *settings, struct error *err)
{
    /* Whether there is a signer shows only with a table. */
    AUTO(json_free)
    struct json *unsigned_settings = settings ? json_copy(settings) : json_new_object();
    json_set_string(unsigned_settings, "s3.remote-signing-enabled", "false");
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!mentions(settings, &kinds[i]))
            continue;
        struct store *store =
            kinds[i].open(&(struct store_options){.settings = unsigned_settings}, err);
        if (!store)
            return -1;
        store_unref(store);
    }
    return 0;
}

void stores_free(struct stores *stores)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        store_unref(stores->of_kind[i]);
}

struct store *stores_get(struct stores *stores, const char *path, const struct json *settings,
                         struct error *err)
{
    const struct store_kind *kind = kind_of(path, err);
    if (!kind)
        return NULL;
    struct store *_Atomic *slot = &stores->of_kind[kind - kinds];
    struct store *none = NULL,
                 *made =
                     *slot ? NULL : kind->open(&(struct store_options){.settings = settings}, err);
    if (made && !atomic_compare_exchange_strong(slot, &none, made))
        store_unref(made);
    return *slot;
}
