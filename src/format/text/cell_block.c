#include "format/text/cell_block.h"

#include "format/text/csv_scan.h"
#include "model/moment_text.h"

#define BLOCK_CELLS 256 /* they stay in the nearest cache */

/* Whether any of the column's text could need quotes for what it holds. */
static bool has_special_text(const struct column *column)
{
    if (!column->length)
        return false;
    const char *start = column_slice(column, 0).data;
    struct slice last = column_slice(column, column->length - 1);
    struct slice all = {start, (size_t)(last.data + last.size - start)};
    return csv_needs_quotes(all) || memchr(all.data, UTF8_BOM.data[0], all.size);
}

struct cell_block cell_block_new(const struct column *batch, bool guarded)
{
    size_t width = batch->type->field_count;
    size_t rows = MAX(MIN(BLOCK_CELLS / MAX(width, 1), batch->length), 1);
    struct cell_block block = {.batch = batch,
                               .width = width,
                               .most_rows = rows,
                               .is_plain_text = mem_zalloc(width, sizeof(bool)),
                               .cells = mem_zalloc(rows * width, sizeof(struct slice)),
                               .room = mem_zalloc(rows * width, PRINT_ROOM)};
    for (size_t i = 0; !guarded && i < width; i++)
        block.is_plain_text[i] =
            batch->children[i].type->kind == TYPE_STRING && !has_special_text(&batch->children[i]);
    return block;
}

void cell_block_free(struct cell_block *block)
{
    free(block->is_plain_text);
    free(block->cells);
    free(block->room);
}

INLINE char *print_as(enum type_kind kind, char *at, const struct type *type, const void *values,
                      size_t row)
{
    switch (kind) {
    case TYPE_INT:
        return print_integer(at, ((const int32_t *)values)[row]);
    case TYPE_LONG:
        return print_integer(at, ((const int64_t *)values)[row]);
    case TYPE_FLOAT:
        return print_float(at, ((const float *)values)[row]);
    case TYPE_DOUBLE:
        return print_double(at, ((const double *)values)[row]);
    case TYPE_DECIMAL:
        return print_decimal(at, ((const int128 *)values)[row], type->scale);
    case TYPE_DATE:
        return print_moment(at, TYPE_DATE, ((const int32_t *)values)[row]);
    default:
        return type_is_moment(type) ? print_moment(at, type->kind, ((const int64_t *)values)[row])
                                    : NULL;
    }
}

char *cell_print(char *at, const struct column *column, size_t row)
{
    return print_as(column->type->kind, at, column->type, column->values.data, row);
}

static inline struct slice plain_text(const char *values, size_t size, const uint32_t *offsets)
{
    size_t length = offsets[1] - offsets[0];
    bool is_made = length && offsets[0] + SHORT_CELL_BYTES <= size;
    return is_made ? (struct slice){values + offsets[0], length}
                   : (struct slice){NULL, CELL_NOT_MADE};
}

/* Inlined for each `kind`. TYPE_STRING is for plain text, and TYPE_TIME for all types not named. */
INLINE void fill_as(enum type_kind kind, const struct cell_block *block, size_t index, size_t first,
                    size_t end)
{
    const struct column *column = &block->batch->children[index];
    const struct type *type = column->type;
    const char *nulls = column->nulls.size ? column->nulls.data : NULL;
    const char *values = column->values.data;
    const uint32_t *offsets = column_offsets(column);
    size_t size = column->values.size, width = block->width;
    struct slice *cells = block->cells;
    char *room = block->room;
    for (size_t row = first; row < end; row++, index += width) {
        char *at = room + index * PRINT_ROOM;
        if (nulls && nulls[row]) {
            cells[index] = (struct slice){at, 0};
        } else if (kind == TYPE_STRING) {
            cells[index] = plain_text(values, size, offsets + row);
        } else {
            const char *printed = print_as(kind, at, type, values, row);
            cells[index] = (struct slice){at, printed ? (size_t)(printed - at) : CELL_NOT_MADE};
        }
    }
}

static void fill_column(const struct cell_block *block, size_t index, size_t first, size_t end)
{
    switch (block->batch->children[index].type->kind) {
    case TYPE_INT:
        fill_as(TYPE_INT, block, index, first, end);
        break;
    case TYPE_LONG:
        fill_as(TYPE_LONG, block, index, first, end);
        break;
    case TYPE_FLOAT:
        fill_as(TYPE_FLOAT, block, index, first, end);
        break;
    case TYPE_DOUBLE:
        fill_as(TYPE_DOUBLE, block, index, first, end);
        break;
    case TYPE_DECIMAL:
        fill_as(TYPE_DECIMAL, block, index, first, end);
        break;
    case TYPE_DATE:
        fill_as(TYPE_DATE, block, index, first, end);
        break;
    default:
        if (block->is_plain_text[index])
            fill_as(TYPE_STRING, block, index, first, end);
        else
            fill_as(TYPE_TIME, block, index, first, end);
    }
}

size_t cell_block_fill(struct cell_block *block, size_t first)
{
    size_t count = MIN(block->most_rows, block->batch->length - first);
    for (size_t i = 0; i < block->width; i++)
        fill_column(block, i, first, first + count);
    return count;
}
