/* The stores that the tables of a SQL or REST catalog share. Thread-safe. */
#ifndef BERGFS_CATALOG_STORES_H
#define BERGFS_CATALOG_STORES_H

#include <pthread.h>

#include "store/open.h"

struct stores {
    pthread_mutex_t lock;
    struct store *local, *s3; /* each made on first need */
};

void stores_init(struct stores *stores);
void stores_free(struct stores *stores);
/* The store for a normalised path, lent. ENOTSUP if it is neither local nor on S3. */
struct store *stores_get(struct stores *stores, const char *path, const struct json *settings,
                         struct error *err);

#endif
