/* Reads the leaves in step, and assembles the structs, lists and maps above them. */
#include "base/cancel.h"
#include "base/limits.h"
#include "format/parquet/file.h"
#include "format/parquet/leaf_reader.h"

/* These two are shared among the leaves. */
#define BATCH_BYTES ((size_t)(8 * MIB))
#define READ_AHEAD_BYTES ((size_t)(16 * MIB))
#define MIN_READ_BYTES ((size_t)(8 * KIB))
#define MAX_READ_BYTES ((size_t)MIB)

struct parquet_reader {
    const struct parquet_file *file;
    struct column batch;
    struct leaf_reader *leaves; /* one for each of the file's; `node` is NULL if it is not wanted */
    VECTOR(struct leaf_reader *) active;
    VECTOR(const struct node *) wanted;
    size_t next_group, end_group;
    size_t held_bytes;
    int64_t rows_left;   /* in the open row group */
    int64_t rows_sought; /* of those, before the end of the range that was sought */
    bool allows_padding;
};

static int bind_leaves(struct parquet_reader *reader, const struct node *node,
                       struct column *column, struct error *err)
{
    const struct type *type = &node->field->type;
    if (type->kind == TYPE_OPAQUE) {
        error_fill(err, ENOTSUP, "%s values are not supported", type->spelling);
        return node_locate(node, err);
    }
    for (size_t i = 0; i < type->field_count; i++)
        if (bind_leaves(reader, &node->children[i], &column->children[i], err))
            return -1;
    if (type_is_nested(type) || !node->leaf_count)
        return 0;
    struct leaf_reader *leaf = &reader->leaves[node->first_leaf];
    leaf->node = node;
    leaf->column = column;
    leaf->total_bytes = &reader->held_bytes;
    leaf->decoder.leaf = &reader->file->layout.leaves[node->first_leaf];
    leaf->source.object = reader->file->object;
    leaf->source.data_end = reader->file->data_end;
    VECTOR_PUSH(&reader->active, leaf);
    return 0;
}

struct parquet_reader *parquet_read(const struct parquet_file *file, const bool *wanted,
                                    size_t first_group, size_t group_count, struct error *err)
{
    const struct type *type = parquet_type(file);
    AUTO(parquet_reader_free) struct parquet_reader *reader = NEW(struct parquet_reader);
    reader->file = file;
    reader->next_group = MIN(first_group, parquet_group_count(file));
    reader->end_group =
        reader->next_group + MIN(group_count, parquet_group_count(file) - reader->next_group);
    reader->leaves = mem_zalloc(file->layout.leaf_count, sizeof *reader->leaves);
    column_init(&reader->batch, type);
    for (size_t i = 0; i < type->field_count; i++) {
        const struct node *node = &file->layout.root.children[i];
        if (wanted && !wanted[i])
            continue;
        VECTOR_PUSH(&reader->wanted, node);
        if (bind_leaves(reader, node, &reader->batch.children[i], err)) {
            error_prepend(err, "%s", object_path(file->object));
            return NULL;
        }
    }
    for (size_t i = 0; i < reader->active.count; i++) {
        struct leaf_reader *leaf = reader->active.items[i];
        leaf->step_bytes = BATCH_BYTES / reader->active.count;
        leaf->source.read_size =
            MAX(MIN(READ_AHEAD_BYTES / reader->active.count, MAX_READ_BYTES), MIN_READ_BYTES);
    }
    return TAKE(reader);
}

void parquet_reader_refuse_loss(struct parquet_reader *reader)
{
    for (size_t i = 0; i < reader->active.count; i++)
        reader->active.items[i]->decoder.exact = true;
}

void parquet_reader_allow_padding(struct parquet_reader *reader)
{
    reader->allows_padding = true;
}

void parquet_reader_free(struct parquet_reader *reader)
{
    if (!reader)
        return;
    for (size_t i = 0; i < reader->active.count; i++)
        leaf_reader_free(reader->active.items[i]);
    column_free(&reader->batch);
    free(reader->active.items);
    free(reader->wanted.items);
    free(reader->leaves);
    free(reader);
}

static int open_group(struct parquet_reader *reader, struct error *err)
{
    const struct row_group *group = &reader->file->footer.groups.items[reader->next_group++];
    reader->rows_left = group->rows;
    for (size_t i = 0; i < reader->active.count && group->rows; i++) {
        struct leaf_reader *leaf = reader->active.items[i];
        if (leaf_reader_open(leaf, &group->chunks[leaf->node->first_leaf], err))
            return node_locate(leaf->node, err);
    }
    return 0;
}

/* The rows that the open row group has of some of the file, counted within it. */
static struct row_range within_group(const struct parquet_reader *reader, struct row_range rows)
{
    const struct row_group *group = &reader->file->footer.groups.items[reader->next_group - 1];
    return (struct row_range){MAX(rows.first - group->first_row, 0),
                              MIN(rows.end - group->first_row, group->rows)};
}

static int seek_in_group(struct parquet_reader *reader, struct row_range rows, struct error *err)
{
    struct leaf_reader **leaves = reader->active.items;
    int64_t group_rows = parquet_group_rows(reader->file, reader->next_group - 1);
    struct row_range wanted = within_group(reader, rows);
    for (size_t i = 0; i < reader->active.count && wanted.end - wanted.first < group_rows; i++)
        leaf_reader_expect_index(leaves[i]);
    for (size_t i = 0; i < reader->active.count; i++)
        if (leaf_reader_aim(leaves[i], wanted, group_rows, err))
            return node_locate(leaves[i]->node, err);
    for (size_t i = 0; i < reader->active.count; i++)
        if (leaf_reader_skip(leaves[i], wanted, err))
            return node_locate(leaves[i]->node, err);
    reader->rows_left = group_rows - wanted.first;
    reader->rows_sought = wanted.end - wanted.first;
    return 0;
}

int parquet_reader_seek(struct parquet_reader *reader, struct row_range wanted, struct error *err)
{
    const struct row_group *groups = reader->file->footer.groups.items;
    size_t low = 0, high = parquet_group_count(reader->file);
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(groups[middle].first_row <= wanted.first ? &low : &high) = middle;
    }
    bool is_open = reader->rows_left && reader->next_group == low + 1;
    reader->next_group = low + is_open;
    if ((!is_open && open_group(reader, err)) || seek_in_group(reader, wanted, err))
        return error_wrap(err, "%s", object_path(reader->file->object));
    return 0;
}

void parquet_reader_expect(const struct parquet_reader *reader, struct row_range wanted)
{
    if (!reader->rows_left)
        return;
    wanted = within_group(reader, wanted);
    for (size_t i = 0; i < reader->active.count && wanted.first < wanted.end; i++)
        leaf_reader_expect(reader->active.items[i], wanted);
}

/* Adds as many rows as every leaf can afford, and returns how many through `rows`. */
static int read_step(struct parquet_reader *reader, size_t *rows, struct error *err)
{
    struct leaf_reader **leaves = reader->active.items;
    for (size_t i = 0; i < reader->active.count; i++)
        if (leaf_reader_limit(leaves[i], rows, err))
            return node_locate(leaves[i]->node, err);
    reader->rows_left -= (int64_t)*rows;
    reader->rows_sought -= (int64_t)*rows;
    for (size_t i = 0; i < reader->active.count; i++)
        if (leaf_reader_read(leaves[i], *rows, err) ||
            (!reader->rows_left && leaf_reader_close(leaves[i], err)))
            return node_locate(leaves[i]->node, err);
    return 0;
}

static bool batch_is_full(const struct parquet_reader *reader, size_t rows)
{
    size_t bytes = 0;
    for (size_t i = 0; i < reader->active.count; i++)
        bytes += column_bytes(reader->active.items[i]->column) +
                 reader->active.items[i]->definitions.size;
    return rows == BATCH_ROWS || bytes >= BATCH_BYTES;
}

/* Sets the length, nulls and offsets of a nested column from the levels of a leaf below it. */
static bool shape_column(struct column *column, const struct node *node,
                         const struct leaf_reader *leaf, bool allows_padding, size_t *child_length)
{
    const uint8_t *definitions = (const uint8_t *)leaf->definitions.data;
    const uint8_t *repetitions = leaf->node->repeat ? (uint8_t *)leaf->repetitions.data : NULL;
    size_t count = leaf->definitions.size, rows = 0;
    if (!leaf->node->defined) {
        *child_length = column->length = leaf->column->length;
        return true;
    }
    bool is_struct = column->type->kind == TYPE_STRUCT, has_nulls = false;
    const struct node *item = &node->children[0];
    char *nulls = buffer_reserve(&column->nulls, count);
    uint32_t *ends = is_struct ? NULL : (void *)buffer_reserve(&column->offsets, count * 4);
    uint32_t items = 0;
    bool row_has_items = false;
    for (size_t i = 0; i < count; i++) {
        uint8_t repetition = repetitions ? repetitions[i] : 0;
        bool is_item = repetition <= item->repeat && definitions[i] >= item->slot;
        if (repetition <= node->repeat) {
            row_has_items = is_item;
            if (definitions[i] < node->slot)
                continue;
            nulls[rows] = (char)(definitions[i] < node->defined);
            has_nulls |= nulls[rows++];
        } else if (!row_has_items || definitions[i] < item->slot) {
            if (allows_padding && !row_has_items && i && definitions[i] == definitions[i - 1])
                continue;
            return false;
        }
        items += is_item;
        if (ends)
            ends[rows - 1] = items;
    }
    column->length = rows;
    column->nulls.size = has_nulls ? rows : 0;
    column->offsets.size += ends ? rows * sizeof *ends : 0;
    *child_length = items;
    return true;
}

static bool covers_nulls(const struct column *child, const struct column *parent)
{
    for (size_t row = 0; row < parent->nulls.size; row++)
        if (parent->nulls.data[row] && !column_is_null(child, row))
            return false;
    return true;
}

/* False if the leaves below the node do not agree on its shape, or it has not `length` rows. */
static bool assemble(const struct parquet_reader *reader, const struct node *node,
                     struct column *column, size_t length)
{
    if (!node->leaf_count)
        column_append_nulls(column, length);
    if (!type_is_nested(column->type))
        return column->length == length;
    size_t child_length;
    if (!shape_column(column, node, &reader->leaves[node->first_leaf], reader->allows_padding,
                      &child_length) ||
        column->length != length)
        return false;
    for (size_t i = 0; i < column->type->field_count; i++)
        if (!assemble(reader, &node->children[i], &column->children[i], child_length) ||
            (column->type->kind == TYPE_STRUCT && !covers_nulls(&column->children[i], column)))
            return false;
    return true;
}

static int read_batch(struct parquet_reader *reader, struct error *err)
{
    while (!reader->rows_left) {
        if (reader->next_group == reader->end_group)
            return 0;
        if (open_group(reader, err))
            return -1;
    }
    if (!reader->rows_sought) {
        const struct row_group *group = &reader->file->footer.groups.items[reader->next_group - 1];
        int64_t end = group->first_row + group->rows;
        if (seek_in_group(reader, (struct row_range){end - reader->rows_left, end}, err))
            return -1;
    }
    column_truncate(&reader->batch, 0);
    for (size_t i = 0; i < reader->active.count; i++)
        reader->active.items[i]->repetitions.size = reader->active.items[i]->definitions.size = 0;
    size_t rows = 0;
    do {
        size_t step = (size_t)MIN((int64_t)(BATCH_ROWS - rows), reader->rows_sought);
        if (read_step(reader, &step, err))
            return -1;
        rows += step;
    } while (reader->rows_sought && !batch_is_full(reader, rows));

    for (size_t i = 0; i < reader->wanted.count; i++) {
        const struct node *node = reader->wanted.items[i];
        if (!assemble(reader, node, &reader->batch.children[node->index], rows)) {
            error_fill(err, EIO, "its levels contradict each other");
            return node_locate(node, err);
        }
    }
    reader->batch.length = rows;
    return 1;
}

int parquet_reader_next(struct parquet_reader *reader, struct column **batch, struct error *err)
{
    if (cancel_check(err))
        return -1;
    *batch = &reader->batch;
    int result = read_batch(reader, err);
    return result < 0 ? error_wrap(err, "%s", object_path(reader->file->object)) : result;
}
