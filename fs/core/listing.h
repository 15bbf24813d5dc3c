/* A directory's entries, fixed when reading starts. */
#ifndef BERGFS_FS_CORE_LISTING_H
#define BERGFS_FS_CORE_LISTING_H

#include <sys/stat.h>
#include <sys/types.h>

#include "base/buffer.h"

/* Zero is empty. */
struct listing {
    struct buffer entries; /* each a type byte, a name and a NUL */
    size_t count;
    pid_t asker; /* as in struct request */
};

static inline void listing_add(struct listing *listing, const char *name, mode_t type)
{
    buffer_add_char(&listing->entries, (char)((type & S_IFMT) >> 12));
    buffer_add(&listing->entries, name, strlen(name) + 1);
    listing->count++;
}

#endif
