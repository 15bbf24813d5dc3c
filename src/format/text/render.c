#include "format/text/render.h"

#include "format/text/cell_block.h"
#include "format/text/csv_cell.h"
#include "model/moment_text.h"

static void write_json(struct buffer *out, const struct column *column, size_t row);

/* The text form of a non-null value; that of a nested one is its JSON. */
static inline void write_text(struct buffer *out, const struct column *column, size_t row)
{
    char *end = cell_print(buffer_reserve(out, PRINT_ROOM), column, row);
    if (end) {
        out->size = end - out->data;
    } else if (type_is_nested(column->type)) {
        write_json(out, column, row);
    } else {
        struct value value = column_get(column, row);
        value_write_text(out, column->type, &value);
    }
}

void render_value(struct buffer *out, const struct column *column, size_t row)
{
    write_text(out, column, row);
}

static void write_json_struct(struct buffer *out, const struct column *column, size_t row)
{
    buffer_add_char(out, '{');
    for (size_t i = 0; i < column->type->field_count; i++) {
        if (i)
            buffer_add_char(out, ',');
        json_write_string(out, slice_of(column->type->fields[i].name));
        buffer_add_char(out, ':');
        write_json(out, &column->children[i], row);
    }
    buffer_add_char(out, '}');
}

static void write_json_key(struct buffer *out, const struct column *keys, size_t row)
{
    size_t start = out->size;
    write_json(out, keys, row);
    if (out->data[start] == '"')
        return;
    SCOPED(buffer_free) struct buffer bare = {0};
    buffer_add(&bare, out->data + start, out->size - start);
    out->size = start;
    json_write_string(out, buffer_slice(&bare));
}

static void write_json_items(struct buffer *out, const struct column *column, size_t row)
{
    bool is_map = column->type->kind == TYPE_MAP;
    const uint32_t *offsets = column_offsets(column);
    buffer_add_char(out, is_map ? '{' : '[');
    for (size_t item = offsets[row]; item < offsets[row + 1]; item++) {
        if (item > offsets[row])
            buffer_add_char(out, ',');
        if (is_map) {
            write_json_key(out, &column->children[0], item);
            buffer_add_char(out, ':');
        }
        write_json(out, &column->children[is_map], item);
    }
    buffer_add_char(out, is_map ? '}' : ']');
}

static void write_json(struct buffer *out, const struct column *column, size_t row)
{
    enum type_kind kind = column->type->kind;
    if (column_is_null(column, row)) {
        buffer_add_slice(out, SLICE("null"));
    } else if (kind == TYPE_STRING) {
        json_write_string(out, column_slice(column, row));
    } else if (kind == TYPE_INT || kind == TYPE_LONG) {
        write_text(out, column, row);
    } else if (kind == TYPE_STRUCT) {
        write_json_struct(out, column, row);
    } else if (type_is_nested(column->type)) {
        write_json_items(out, column, row);
    } else {
        struct value value = column_get(column, row);
        value_write_json(out, column->type, &value);
    }
}

static void render_json_lines(struct buffer *out, const struct column *batch)
{
    const struct type *root = batch->type;
    SCOPED(buffer_free) struct buffer keys = {0};
    AUTO(free) size_t *starts = mem_zalloc(root->field_count + 1, sizeof *starts);
    for (size_t i = 0; i < root->field_count; i++) {
        if (i)
            buffer_add_char(&keys, ',');
        json_write_string(&keys, slice_of(root->fields[i].name));
        buffer_add_char(&keys, ':');
        starts[i + 1] = keys.size;
    }
    for (size_t row = 0; row < batch->length; row++) {
        buffer_add_char(out, '{');
        for (size_t i = 0; i < root->field_count; i++) {
            buffer_add(out, keys.data + starts[i], starts[i + 1] - starts[i]);
            write_json(out, &batch->children[i], row);
        }
        buffer_add_slice(out, SLICE("}\n"));
    }
}

static void write_field(struct buffer *out, struct slice text, bool quoted, bool guarded)
{
    if (quoted)
        buffer_add_char(out, '"');
    if (guarded && text.size && text.data[0] && strchr("=+-@\t\r", text.data[0]))
        buffer_add_char(out, '\'');
    for (const char *quote; quoted && text.size && (quote = memchr(text.data, '"', text.size));) {
        size_t size = quote + 1 - text.data;
        buffer_add(out, text.data, size);
        buffer_add_char(out, '"');
        text = slice_after(text, size);
    }
    buffer_add_slice(out, text);
    if (quoted)
        buffer_add_char(out, '"');
}

/* Unquoted, such a name would mislead a reader about the format, the separator or the header. */
static bool name_needs_quotes(struct slice name, bool is_first)
{
    static const char *const openings[] = {
        "{", "[", "```", "//", "sep=", "#TYPE ", "PAR1", "PARE", "BZh"};
    if (csv_needs_quotes(name) || slice_trim(name).size < name.size || cell_looks_like_value(name))
        return true;
    for (size_t i = 0; i < name.size; i++)
        if ((unsigned char)name.data[i] < ' ' || name.data[i] == ';' || name.data[i] == '|')
            return true;
    for (size_t i = 0; is_first && i < COUNT_OF(openings); i++)
        if (slice_starts_with(name, slice_of(openings[i])))
            return true;
    return false;
}

static void write_names(struct buffer *out, const struct type *root, bool guarded)
{
    for (size_t i = 0; i < root->field_count; i++) {
        struct slice name = slice_of(root->fields[i].name);
        if (i)
            buffer_add_char(out, ',');
        write_field(out, name, name_needs_quotes(name, i == 0), guarded);
    }
}

static inline void write_cell(struct buffer *out, const struct column *column, size_t row,
                              bool guarded, struct buffer *scratch)
{
    enum type_kind kind = column->type->kind;
    if (kind == TYPE_STRING) {
        struct slice text = column_slice(column, row);
        write_field(out, text, csv_needs_quotes(text), guarded);
    } else if (type_is_byte_array(column->type) || type_is_nested(column->type)) {
        scratch->size = 0;
        write_text(scratch, column, row);
        write_field(out, buffer_slice(scratch), csv_needs_quotes(buffer_slice(scratch)), false);
    } else {
        write_text(out, column, row);
    }
}

/*
 * Readers skip a line that repeats the header, so a row that would is spelled another way: with its
 * first field in quotes or, if that has them already, with CRLF.
 */
static void tell_from_header(struct buffer *out, size_t start)
{
    size_t size = 0;
    while (start + size < out->size && out->data[start + size] != ',')
        size++;
    if (csv_needs_quotes((struct slice){out->data + start, size})) {
        buffer_add_char(out, '\r');
        return;
    }
    size_t rest = out->size - start - size;
    buffer_extend(out, 2);
    char *line = out->data + start;
    memmove(line + size + 2, line + size, rest);
    memmove(line + 1, line, size);
    line[0] = line[size + 1] = '"';
}

static void write_csv_row(struct buffer *out, const struct cell_block *block,
                          const struct slice *cells, size_t row, bool guarded,
                          struct buffer *scratch)
{
    size_t width = block->width, room = width * (SHORT_CELL_BYTES + 1);
    char *at = buffer_reserve(out, room);
    for (size_t i = 0; i < width; i++) {
        struct slice cell = cells[i];
        if (cell.size <= SHORT_CELL_BYTES) {
            memcpy(at, cell.data, SHORT_CELL_BYTES);
            at += cell.size;
        } else {
            out->size = at - out->data;
            if (cell.size == CELL_NOT_MADE)
                write_cell(out, &block->batch->children[i], row, guarded, scratch);
            else
                buffer_add_slice(out, cell);
            at = buffer_reserve(out, room);
        }
        *at++ = ',';
    }
    out->size = at - out->data - (width > 0);
}

static void render_csv(struct buffer *out, const struct column *batch, bool guarded)
{
    SCOPED(buffer_free) struct buffer scratch = {0};
    write_names(&scratch, batch->type, guarded);
    size_t header_size = scratch.size;
    uint64_t header_signature = csv_line_signature(buffer_slice(&scratch), ',');
    SCOPED(cell_block_free) struct cell_block block = cell_block_new(batch, guarded);
    for (size_t row = 0, first = 0, end = 0; row < batch->length; row++) {
        if (row == end) {
            first = row;
            end += cell_block_fill(&block, first);
        }
        size_t start = out->size;
        write_csv_row(out, &block, block.cells + (row - first) * block.width, row, guarded,
                      &scratch);
        if (block.width && out->size - start == header_size &&
            csv_line_signature((struct slice){out->data + start, header_size}, ',') ==
                header_signature)
            tell_from_header(out, start);
        buffer_add_char(out, '\n');
    }
}

void render_header(struct buffer *out, enum row_format format, const struct type *root)
{
    if (format == ROWS_JSONL)
        return;
    write_names(out, root, format == ROWS_CSV_GUARDED);
    buffer_add_char(out, '\n');
}

void render_rows(struct buffer *out, enum row_format format, const struct column *batch)
{
    if (format == ROWS_JSONL)
        render_json_lines(out, batch);
    else
        render_csv(out, batch, format == ROWS_CSV_GUARDED);
}
