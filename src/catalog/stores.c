#include "catalog/stores.h"

#include "base/lock.h"
#include "store/location.h"

void stores_init(struct stores *stores)
{
    pthread_mutex_init(&stores->lock, NULL);
}

void stores_free(struct stores *stores)
{
    store_unref(stores->local);
    store_unref(stores->s3);
    pthread_mutex_destroy(&stores->lock);
}

struct store *stores_get(struct stores *stores, const char *path, const struct json *settings,
                         struct error *err)
{
    HOLD(&stores->lock);
    if (location_is_local(path)) {
        if (!stores->local)
            stores->local = store_open_local(NULL);
        return stores->local;
    }
    if (!location_is_s3(path)) {
        error_fill(err, ENOTSUP, "%s is neither on local disk nor on S3", path);
        return NULL;
    }
    if (!stores->s3)
        stores->s3 = store_open_s3(&(struct s3_options){.settings = settings}, err);
    return stores->s3;
}
