/* Avro object container files: a header of keys, then blocks of records. Damage is EIO. */
#ifndef BERGFS_FORMAT_AVRO_CONTAINER_H
#define BERGFS_FORMAT_AVRO_CONTAINER_H

#include "format/avro/schema.h"

#define AVRO_MAGIC SLICE("Obj\x01")
#define AVRO_SYNC_BYTES 16

/* Borrows the file's bytes. */
struct avro_reader {
    const struct avro_schema *schema;
    struct avro_cursor in; /* at the record that avro_reader_next announced */

    struct slice header, sync;
    struct avro_cursor file; /* at the next block */
    const struct avro_codec *codec;
    struct buffer block;
    int64_t left_in_block, records_read, bytes_read;
    size_t block_size, record_offset; /* of the last block, and of the last record in it */
};

/* `reader` is zero before, and must be freed even after a failure. */
int avro_reader_open(struct avro_reader *reader, struct slice bytes,
                     const struct avro_known_field *known, struct error *err);
void avro_reader_free(struct avro_reader *reader);
/* The value of a header key; `data` is NULL if there is none. */
struct slice avro_reader_key(const struct avro_reader *reader, const char *key);
/* Replaces the `bytes` of a block with its records, which it may put in `room`. */
int avro_block_unpack(const struct avro_reader *reader, struct slice *bytes, struct buffer *room,
                      struct error *err);
/* 1 when a record follows, 0 at the end. Fails if reading the last record failed the cursor. */
int avro_reader_next(struct avro_reader *reader, struct error *err);
/*
 * At the end: whether more blocks may once have followed. That is so if there was no record, or if
 * the last one filled its block, which a file's true last record does only by chance.
 */
bool avro_reader_may_be_cut(const struct avro_reader *reader);

struct avro_key {
    const char *name, *value;
};

struct avro_block {
    size_t size, count;
};

/* Encoded records, gathered in blocks. Zero is empty. */
struct avro_records {
    struct buffer bytes;
    VECTOR(struct avro_block) blocks;
    size_t counted; /* bytes that belong to a block */
};

void avro_records_free(struct avro_records *records);
/* Counts the record just appended to `bytes`. A block is closed once it has `block_size` bytes. */
void avro_records_end(struct avro_records *records, size_t block_size);
/* Appends a whole file. */
int avro_write_file(struct buffer *out, const char *schema, const struct avro_key *keys,
                    size_t key_count, const struct avro_records *records, struct error *err);

#endif
