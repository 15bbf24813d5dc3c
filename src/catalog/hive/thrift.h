/*
 * Thrift's binary protocol, as trees. A table that is read, changed and sent back thus keeps the
 * fields that only a newer metastore knows.
 */
#ifndef BERGFS_CATALOG_HIVE_THRIFT_H
#define BERGFS_CATALOG_HIVE_THRIFT_H

#include "base/arena.h"
#include "base/buffer.h"

/* The numbers are Thrift's. */
enum wire_type {
    WIRE_STOP,
    WIRE_BOOL = 2,
    WIRE_BYTE,
    WIRE_DOUBLE,
    WIRE_I16 = 6,
    WIRE_I32 = 8,
    WIRE_I64 = 10,
    WIRE_STRING,
    WIRE_STRUCT,
    WIRE_MAP,
    WIRE_SET,
    WIRE_LIST
};

/* Lies in an arena. */
struct wire_value {
    enum wire_type type;
    int16_t id;                   /* as a field of a struct */
    int64_t number;               /* the bits of any scalar */
    struct slice text;            /* with a NUL after it */
    enum wire_type item_types[2]; /* of a map's keys and values; a list has its own twice */
    struct wire_value *first, *last, *next; /* fields or items; in a map, keys and values in turn */
};

/* Each reader accepts NULL and a value of another type, and then finds nothing. */
struct wire_value *wire_field(const struct wire_value *structure, int16_t id);
const char *wire_text(const struct wire_value *value);
int64_t wire_number(const struct wire_value *value);
struct wire_value *wire_first(const struct wire_value *container);
/* In a map of strings. */
const char *wire_map_get(const struct wire_value *map, const char *key);

/* Adds an item to a container, or sets the field `id` of a struct. With no parent it stands alone.
 */
struct wire_value *wire_add(struct arena *arena, struct wire_value *parent, int16_t id,
                            enum wire_type type);
void wire_add_text(struct arena *arena, struct wire_value *parent, int16_t id, const char *text);
/* A list of `items`, or a map of strings. */
struct wire_value *wire_add_list(struct arena *arena, struct wire_value *parent, int16_t id,
                                 enum wire_type items);
struct wire_value *wire_add_map(struct arena *arena, struct wire_value *parent, int16_t id);
void wire_map_set(struct arena *arena, struct wire_value *map, const char *key, const char *text);

void wire_write_call(struct buffer *out, const char *method, const struct wire_value *arguments);

/* Gives exactly that many bytes. */
typedef int wire_source(void *context, void *out, size_t size, struct error *err);
/*
 * The struct of a method's result: field 0, or else an exception. A failure that the method does
 * not declare is field WIRE_UNDECLARED. Damage is EIO.
 */
struct wire_value *wire_read_reply(wire_source *source, void *context, const char *method,
                                   struct arena *arena, struct error *err);
#define WIRE_UNDECLARED (-1)

#endif
