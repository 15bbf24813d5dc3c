#include "view/estimate.h"

#include "base/limits.h"

#define CHEAP_BYTES (1 * MIB)
#define CHEAP_VALUES (16 * MIB) /* a tiny Parquet file can hold billions of equal values */
#define LARGEST_SIZE (1024 * 1024 * GIB)
#define SLACK_BYTES (64 * KIB)

/* Guesses for values of no fixed size. What exceeds them is covered by the stored size. */
#define TEXT_VALUE_BYTES 512
#define ITEMS_IN_A_LIST 16
#define TEXT_PER_STORED_BYTE 64
/* Once a row: long values that repeat are stored in a few bits. */
#define LONG_VALUE_BYTES (16 * KIB)
#define PARQUET_PER_STORED_BYTE 4
#define PARQUET_VALUE_BYTES 8 /* delta encodings can store a column in next to nothing */
#define PARQUET_COLUMN_BYTES (2 * KIB)
#define FILE_LINE_BYTES (4 * KIB)

/* For the best guess. */
#define LIKELY_TEXT_PER_STORED_BYTE 2
#define LIKELY_ITEMS_IN_A_LIST 3
#define LIKELY_FILE_LINE_BYTES 250
#define LIKELY_BOUND_BYTES 20

/* Of one row. */
struct row_shape {
    double columns;
    double text_bytes; /* as JSON, which is longer than CSV */
    double name_bytes;
    bool has_no_limit; /* it holds text, bytes, a list or a map */
};

static double text_bytes_of(const struct type *type)
{
    size_t width = type_width(type);
    return width ? 40 + 2 * (double)width : TEXT_VALUE_BYTES;
}

static struct row_shape shape_of(const struct type *type)
{
    bool repeats = type->kind == TYPE_LIST || type->kind == TYPE_MAP;
    struct row_shape shape = {.text_bytes = 4, .has_no_limit = repeats};
    for (size_t i = 0; i < type->field_count; i++) {
        const struct field *field = &type->fields[i];
        struct row_shape inner = {.columns = 1,
                                  .text_bytes = text_bytes_of(&field->type),
                                  .has_no_limit = !type_width(&field->type)};
        if (type_is_nested(&field->type))
            inner = shape_of(&field->type);
        double name = 6 * (double)strlen(field->name) + 8;
        double constant = field->initial_default ? 2 * (double)strlen(field->initial_default) : 0;
        shape.columns += inner.columns;
        shape.text_bytes += inner.text_bytes + name + constant;
        shape.name_bytes += inner.name_bytes + name * MAX(inner.columns, 1);
        shape.has_no_limit |= inner.has_no_limit;
    }
    if (repeats)
        shape.text_bytes *= ITEMS_IN_A_LIST;
    return shape;
}

/* With its separator. */
static double likely_bytes_of(const struct type *type, bool with_names)
{
    static const uint8_t usual[] = {
        [TYPE_BOOLEAN] = 6,      [TYPE_INT] = 5,           [TYPE_LONG] = 8,
        [TYPE_FLOAT] = 8,        [TYPE_DOUBLE] = 10,       [TYPE_DECIMAL] = 8,
        [TYPE_DATE] = 11,        [TYPE_TIME] = 12,         [TYPE_TIMESTAMP] = 24,
        [TYPE_TIMESTAMPTZ] = 28, [TYPE_TIMESTAMP_NS] = 30, [TYPE_TIMESTAMPTZ_NS] = 34,
        [TYPE_STRING] = 12,      [TYPE_UUID] = 37,         [TYPE_FIXED] = 24,
        [TYPE_BINARY] = 24,
    };
    double bytes = type->kind < COUNT_OF(usual) ? usual[type->kind] : 1;
    for (size_t i = 0; i < type->field_count; i++) {
        const struct field *field = &type->fields[i];
        bytes += likely_bytes_of(&field->type, true);
        if (with_names && type->kind == TYPE_STRUCT)
            bytes += (double)strlen(field->name) + 4;
    }
    return type->kind == TYPE_LIST || type->kind == TYPE_MAP ? bytes * LIKELY_ITEMS_IN_A_LIST
                                                             : bytes;
}

static struct size_estimate between(double likely, double most, struct workload read, bool cheap)
{
    return (struct size_estimate){.at_most = (int64_t)MIN(most + SLACK_BYTES, LARGEST_SIZE),
                                  .likely = (int64_t)MIN(MAX(likely, 1), LARGEST_SIZE),
                                  .input_bytes = read.bytes,
                                  .cheap = cheap};
}

static bool is_cheap(const struct table_version *version, struct workload read,
                     struct row_shape shape)
{
    if (read.rows == 0 && read.bytes == 0)
        return true;
    return store_is_local(table_io_store(version->io)) && read.bytes < CHEAP_BYTES &&
           read.rows * shape.columns < CHEAP_VALUES;
}

void workload_add_files(struct workload *work, const struct file_list *files)
{
    for (size_t i = 0; i < files->count; i++) {
        const struct data_file *file = files->items[i];
        work->bytes += (double)MAX(file->file_size, 1);
        if (file->content == CONTENT_DATA) /* one with no count may have a row for each bit */
            work->rows += file->record_count >= 0 ? (double)file->record_count
                                                  : 8 * (double)MAX(file->file_size, 1);
    }
}

void workload_add_manifests(struct workload *work, const struct manifest_file *listed, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        work->rows += (double)(listed[i].files[ENTRY_ADDED] + listed[i].files[ENTRY_EXISTING]);
        work->bytes += (double)MAX(listed[i].length, 0);
    }
}

struct workload workload_of_rows(struct workload work, double rows)
{
    return work.rows > rows ? (struct workload){rows, work.bytes * rows / work.rows} : work;
}

struct size_estimate estimate_text(const struct table_version *version, const struct type *root,
                                   enum row_format format, struct workload read,
                                   struct workload shown)
{
    struct row_shape shape = shape_of(root);
    double most_a_row = shape.text_bytes + (shape.has_no_limit ? LONG_VALUE_BYTES : 0);
    double likely = MAX((shown.rows + 1) * likely_bytes_of(root, format == ROWS_JSONL),
                        shape.has_no_limit ? shown.bytes * LIKELY_TEXT_PER_STORED_BYTE : 0);
    return between(likely, (shown.rows + 1) * most_a_row + shown.bytes * TEXT_PER_STORED_BYTE, read,
                   is_cheap(version, read, shape));
}

struct size_estimate estimate_parquet(const struct table_version *version,
                                      const struct schema *schema, struct workload read)
{
    struct row_shape shape = shape_of(&schema->root);
    return between(read.bytes,
                   read.bytes * PARQUET_PER_STORED_BYTE + shape.text_bytes +
                       shape.columns * (read.rows * PARQUET_VALUE_BYTES + PARQUET_COLUMN_BYTES),
                   read, is_cheap(version, read, shape));
}

struct size_estimate estimate_file_lines(const struct schema *schema, struct workload manifests)
{
    struct row_shape shape = shape_of(&schema->root);
    double line = FILE_LINE_BYTES + 2 * (shape.name_bytes + shape.columns * TEXT_VALUE_BYTES);
    return between(manifests.rows *
                       (LIKELY_FILE_LINE_BYTES + 2 * shape.columns * LIKELY_BOUND_BYTES),
                   (manifests.rows + 1) * line + manifests.bytes * TEXT_PER_STORED_BYTE, manifests,
                   manifests.bytes < CHEAP_BYTES && manifests.rows * shape.columns < CHEAP_BYTES);
}
