/* The columns that an equality delete file deletes by. */
#ifndef BERGFS_SCAN_EQUALITY_KEY_H
#define BERGFS_SCAN_EQUALITY_KEY_H

#include "model/row_keys.h"
#include "scan/stored_file.h"

struct equality_key {
    const int32_t *ids; /* borrowed from the delete file's entry */
    size_t id_count;
    struct type type; /* the columns, in the structs that hold them */
    struct arena arena;
};

/* `key` is zero before, and must be freed even after a failure. */
int equality_key_init(struct equality_key *key, const struct table_access *table,
                      const struct data_file *deletes, struct error *err);
void equality_key_free(struct equality_key *key);

/* Takes the keys of consecutive rows, of which the first is at `position` in its file. */
typedef int key_taker(void *context, const struct row_keys *keys, int64_t position,
                      struct error *err);
int equality_key_read(const struct equality_key *key, const struct stored_file *file,
                      key_taker *take, void *context, struct error *err);

#endif
