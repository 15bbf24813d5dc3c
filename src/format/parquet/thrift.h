/* Thrift's compact protocol, in which Parquet keeps its footer and page headers. */
#ifndef BERGFS_FORMAT_PARQUET_THRIFT_H
#define BERGFS_FORMAT_PARQUET_THRIFT_H

#include "base/buffer.h"
#include "base/byte_reader.h"

enum thrift_type {
    THRIFT_STOP,
    THRIFT_TRUE,
    THRIFT_FALSE,
    THRIFT_I8,
    THRIFT_I16,
    THRIFT_I32,
    THRIFT_I64,
    THRIFT_DOUBLE,
    THRIFT_BINARY,
    THRIFT_LIST,
    THRIFT_SET,
    THRIFT_MAP,
    THRIFT_STRUCT,
    THRIFT_UUID,
};

/* A field of a struct or an item of a list, whose content comes next in the input. */
struct thrift_value {
    struct byte_reader *in;
    int id;
    enum thrift_type type;
    bool unread;
    size_t items_left;
};

struct thrift_value thrift_root(struct byte_reader *in);
/* These enter a value. The result then steps through its fields or items with thrift_next_*. */
struct thrift_value thrift_fields(struct thrift_value *value);
struct thrift_value thrift_items(struct thrift_value *value);
/* Both pass over the last value if it was not read. False at the end, or after a failure. */
bool thrift_next_field(struct thrift_value *field);
bool thrift_next_item(struct thrift_value *item);

/* A value of another type is a failure. */
bool thrift_bool(struct thrift_value *value);
int32_t thrift_i32(struct thrift_value *value);
int64_t thrift_i64(struct thrift_value *value);
struct slice thrift_binary(struct thrift_value *value);
/* Which member of a union is set. */
int thrift_union_id(struct thrift_value *value);

/* A struct being written. Its fields go in by rising id, and thrift_end closes it. */
struct thrift_struct {
    struct buffer *out;
    int last_id;
};

void thrift_put_bool(struct thrift_struct *to, int id, bool value);
void thrift_put_i8(struct thrift_struct *to, int id, int8_t value);
void thrift_put_i32(struct thrift_struct *to, int id, int32_t value);
void thrift_put_i64(struct thrift_struct *to, int id, int64_t value);
void thrift_put_binary(struct thrift_struct *to, int id, struct slice value);
struct thrift_struct thrift_put_struct(struct thrift_struct *to, int id);
void thrift_put_empty_struct(struct thrift_struct *to, int id);
/* The items follow: thrift_add_*, or a struct each. */
void thrift_put_list(struct thrift_struct *to, int id, enum thrift_type type, size_t count);
void thrift_add_int(struct buffer *out, int64_t value);
void thrift_add_binary(struct buffer *out, struct slice value);
void thrift_end(struct thrift_struct *to);

#endif
