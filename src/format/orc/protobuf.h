/* Reads the fields of a Protocol Buffers message, as ORC's footers and indexes are. */
#ifndef BERGFS_FORMAT_ORC_PROTOBUF_H
#define BERGFS_FORMAT_ORC_PROTOBUF_H

#include "base/byte_reader.h"
#include "base/memory.h"

/* `for (struct proto field = proto_of(bytes, &damaged); proto_next(&field);)` */
struct proto {
    struct byte_reader in;
    bool *is_damaged; /* set, and never cleared, by this message and those in it */
    uint64_t id;
    uint64_t number;    /* a varint, or the bits of a fixed-width value; else 0 */
    struct slice bytes; /* a string or a message; else `data` is NULL */
};

struct proto proto_of(struct slice message, bool *is_damaged);
bool proto_next(struct proto *field);
/* The message that is the field's value. */
struct proto proto_inside(const struct proto *field);
/* Moves on to the next field with this id. */
bool proto_find(struct proto *field, uint64_t id);

/* Zero is empty; the owner frees `items`. */
struct proto_numbers {
    uint64_t *items;
    size_t count, capacity;
};

/* Adds what a repeated field holds, packed or not. More than `most` in all is damage. */
void proto_add_numbers(const struct proto *field, struct proto_numbers *numbers, size_t most);

#endif
