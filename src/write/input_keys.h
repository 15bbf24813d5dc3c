/*
 * The keys of some new rows, as a filter for the rows that have one of them. Keys that do not fit
 * in memory are split by hash into parts, of which one is loaded at a time.
 */
#ifndef BERGFS_WRITE_INPUT_KEYS_H
#define BERGFS_WRITE_INPUT_KEYS_H

#include "scan/request.h"
#include "write/key_set.h"
#include "write/value_range.h"

/* Where the rows come from. It is asked several times. */
struct key_source {
    int (*send)(void *context, struct batch_sink sink, struct error *err);
    void *context;
    bool last_wins; /* it sends its newest batch first; else a key twice is EINVAL */
};

/* Zero is empty. */
struct input_keys {
    struct key_source source;
    const struct schema *schema; /* whose identifier fields are the key */
    struct value_range *ranges;  /* for each of those */
    int64_t rows, bytes;
    size_t parts, loaded_part;
    struct key_set set;       /* of the loaded part */
    int64_t rows_left;        /* while it is loaded */
    struct buffer superseded; /* a bit a row */
};

/* Reads and checks all keys. A null in one is EINVAL. After a failure it may only be freed. */
int input_keys_read(struct input_keys *keys, const struct schema *schema, struct key_source source,
                    struct error *err);
void input_keys_free(struct input_keys *keys);
/* Whether a later row has the same key. */
bool input_keys_supersede(const struct input_keys *keys, int64_t row);

/* Matches the keys of the loaded part. Its context is `keys`. */
struct row_filter input_keys_filter(struct input_keys *keys);
int input_keys_load_part(void *context, size_t part, struct error *err);

/* Appends `a = 1, b = "x"`, for messages. */
void row_write_fields(struct buffer *out, const struct schema *schema, const int32_t *ids,
                      size_t count, const struct column *batch, size_t row);

#endif
