/* The last few folder listings, so that `ls -l` costs no request per entry. Thread-safe. */
#ifndef BERGFS_CATALOG_LISTINGS_H
#define BERGFS_CATALOG_LISTINGS_H

#include <pthread.h>

#include "base/buffer.h"

struct listing {
    char *folder; /* NULL in an unused slot */
    struct strings children;
    int64_t listed_ms;
};

struct listings {
    pthread_mutex_t lock;
    struct listing slots[16];
};

void listings_init(struct listings *listings);
void listings_free(struct listings *listings);
/* `children` is sorted, and is copied. */
void listings_remember(struct listings *listings, const struct strings *folder,
                       const struct strings *children);
void listings_forget(struct listings *listings, const struct strings *folder);
bool listings_have(struct listings *listings, const struct strings *folder, const char *child);

#endif
