/* An open ORC file: what its tail says of its columns and stripes. Damage is EIO. */
#ifndef BERGFS_FORMAT_ORC_FILE_H
#define BERGFS_FORMAT_ORC_FILE_H

#include "base/arena.h"
#include "format/orc/stream.h"
#include "model/value.h"

enum orc_kind {
    ORC_BOOLEAN,
    ORC_BYTE,
    ORC_SHORT,
    ORC_INT,
    ORC_LONG,
    ORC_FLOAT,
    ORC_DOUBLE,
    ORC_STRING,
    ORC_BINARY,
    ORC_TIMESTAMP,
    ORC_LIST,
    ORC_MAP,
    ORC_STRUCT,
    ORC_UNION,
    ORC_DECIMAL,
    ORC_DATE,
    ORC_VARCHAR,
    ORC_CHAR,
    ORC_INSTANT,
    ORC_GEOMETRY,
    ORC_GEOGRAPHY,
    ORC_KIND_COUNT,
};

enum orc_writer { ORC_BY_JAVA, ORC_BY_CPP, ORC_BY_PRESTO, ORC_BY_GO, ORC_BY_TRINO };

/* Columns are numbered in pre-order, so a column's first child follows it. The root is 0. */
struct orc_column {
    enum orc_kind kind;
    struct field *field; /* with the nearest Iceberg type */
    size_t end;          /* the number after those of its descendants */
};

struct orc_stripe {
    int64_t offset, first_row, rows;
    struct orc_place footer;
    struct slice statistics; /* a message of one ColumnStatistics for each column; may be empty */
};

struct orc_file {
    struct orc_source source; /* with a reference to the object */
    struct arena arena;
    struct buffer footer, metadata;
    struct field root;
    struct orc_column *columns;
    size_t column_count;
    VECTOR(struct orc_stripe) stripes;
    uint64_t statistics_id; /* of the fields that a stripe's `statistics` has */
    int64_t row_count;
    int64_t group_rows; /* of an entry of the row indexes; 0 if there are none */
    uint64_t writer, writer_version;
    bool has_ids;
    bool is_julian; /* days before October 1582 are counted in the Julian calendar */
    bool has_stray_bytes;
    bool is_input, refuses_loss;
};

struct orc_file *orc_open(struct object *object, struct error *err);
void orc_close(struct orc_file *file);
DEFINE_AUTO(orc_close)

/* Fills in the columns from the footer's Type messages. */
int orc_build_columns(struct orc_file *file, const struct slice *types, size_t count,
                      struct error *err);

enum orc_stream_kind {
    ORC_PRESENT,
    ORC_DATA,
    ORC_LENGTH,
    ORC_DICTIONARY_DATA,
    ORC_SECONDARY = 5,
    ORC_ROW_INDEX,
    ORC_STREAM_KINDS,
};

/* How a stripe holds one column. A stream that it lacks has the size 0. */
struct orc_streams {
    struct orc_place places[ORC_STREAM_KINDS];
    bool has_dictionary, has_runs_v2;
    uint64_t dictionary_size;
};

/* Zero is empty. */
struct orc_stripe_footer {
    struct orc_streams *columns;
    struct slice time_zone; /* the writer's */
    struct buffer bytes;
};

int orc_stripe_footer_read(struct orc_stripe_footer *footer, const struct orc_file *file,
                           const struct orc_stripe *stripe, struct error *err);
void orc_stripe_footer_free(struct orc_stripe_footer *footer);

#endif
