/* A Parquet footer in memory: the parts of parquet.thrift that are used, with its numbers. */
#ifndef BERGFS_FORMAT_PARQUET_FOOTER_H
#define BERGFS_FORMAT_PARQUET_FOOTER_H

#include "base/compress.h"
#include "model/type.h"

#define PARQUET_MAGIC "PAR1"
#define PARQUET_MAGIC_BYTES 4

enum physical {
    PHYSICAL_NONE = -1, /* a group */
    PHYSICAL_BOOLEAN,
    PHYSICAL_INT32,
    PHYSICAL_INT64,
    PHYSICAL_INT96,
    PHYSICAL_FLOAT,
    PHYSICAL_DOUBLE,
    PHYSICAL_BYTES,
    PHYSICAL_FIXED,
};

enum repetition { REPETITION_REQUIRED, REPETITION_OPTIONAL, REPETITION_REPEATED };

enum logical {
    LOGICAL_NONE,
    LOGICAL_STRING,
    LOGICAL_MAP,
    LOGICAL_LIST,
    LOGICAL_ENUM,
    LOGICAL_DECIMAL,
    LOGICAL_DATE,
    LOGICAL_TIME,
    LOGICAL_TIMESTAMP,
    LOGICAL_INTERVAL,
    LOGICAL_INTEGER,
    LOGICAL_NULL,
    LOGICAL_JSON,
    LOGICAL_BSON,
    LOGICAL_UUID,
    LOGICAL_FLOAT16,
    LOGICAL_VARIANT,
    LOGICAL_GEOMETRY,
    LOGICAL_GEOGRAPHY,
};

enum time_unit { UNIT_NONE, UNIT_MILLIS, UNIT_MICROS, UNIT_NANOS };

enum encoding {
    ENCODING_PLAIN = 0,
    ENCODING_PLAIN_DICTIONARY = 2,
    ENCODING_RLE,
    ENCODING_BIT_PACKED,
    ENCODING_DELTA_BINARY_PACKED,
    ENCODING_DELTA_LENGTH_BYTE_ARRAY,
    ENCODING_DELTA_BYTE_ARRAY,
    ENCODING_RLE_DICTIONARY,
    ENCODING_BYTE_STREAM_SPLIT,
    ENCODING_ALP,
};

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_SNAPPY,
    COMPRESSION_GZIP,
    COMPRESSION_LZO,
    COMPRESSION_BROTLI,
    COMPRESSION_LZ4, /* with Hadoop's framing or without */
    COMPRESSION_ZSTD,
    COMPRESSION_LZ4_RAW,
};

enum page_type { PAGE_DATA, PAGE_INDEX, PAGE_DICTIONARY, PAGE_DATA_V2 };

/* What a chunk's `min` and `max` were compared by. */
enum column_order { ORDER_UNSTATED, ORDER_OF_TYPE, ORDER_IEEE_754 };

/* A logical type. Members that its kind does not use are zero. */
struct annotation {
    enum logical kind;
    enum time_unit unit;
    bool is_utc, is_unsigned;
    int bits, precision, scale;
    const char *crs; /* or NULL. This and the next are only written */
    int edges;
};

/* The schema is a tree of these, listed depth first. */
struct element {
    const char *name;
    enum physical physical;
    enum repetition repetition;
    struct annotation annotation;
    int32_t length, child_count, field_id;
    const struct element *parent; /* from layout_build */
};

/* Bytes of the file. Zero is none. */
struct extent {
    int64_t offset, size;
};

/* One column of one row group. */
struct chunk {
    enum physical physical;
    enum compression compression;
    uint32_t encodings;      /* a bit for each */
    int32_t data_page_count; /* 0 where not known */
    bool is_all_dictionary;  /* every value is in the dictionary page */
    int64_t value_count, stored_size, plain_size;
    int64_t data_offset, dictionary_offset; /* the second is -1 for none */
    int64_t null_count, nan_count;          /* negative where not known */
    struct slice min, max;                  /* PLAIN; `data` is NULL where not known */
    bool bounds_are_legacy;                 /* compared as signed, whatever the type */
    bool is_encrypted, is_elsewhere;
    struct extent offset_index, column_index, bloom;
};

struct row_group {
    int64_t rows;
    int64_t first_row; /* set by parquet_open */
    struct chunk *chunks;
    size_t chunk_count;
};

struct sorting_column {
    int32_t leaf;
    bool descending, nulls_first;
};

/* Zero is empty. */
struct footer {
    struct arena arena; /* owns all that the members point to */
    VECTOR(struct element) elements;
    VECTOR(struct row_group) groups;
    VECTOR(enum column_order) orders;      /* one a column, or none */
    VECTOR(struct sorting_column) sorting; /* of every row group; only written */
    int64_t rows;                          /* as stated, which may be wrong */
    struct slice created_by, arrow_schema;
};

void footer_free(struct footer *footer);
/* Borrows from `bytes`, which should be in the footer's arena. */
int footer_parse(struct footer *footer, struct slice bytes, struct error *err);
/* Appends the footer, its length and the magic. The elements have their parents. */
void footer_write(struct buffer *out, const struct footer *footer);

/* The converted types that came before logical ones; -1 and LOGICAL_NONE stand for none. */
struct annotation annotation_from_converted(int32_t converted);
int32_t annotation_to_converted(struct annotation annotation);
bool annotation_equal(struct annotation a, struct annotation b);
/* False for a compression that there is no codec for. */
bool compression_codec(enum compression compression, enum codec *codec);
/* Where the first page is. */
int64_t chunk_start(const struct chunk *chunk);

#endif
