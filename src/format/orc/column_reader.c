/* Gives decoded values their places among nulls, and nests them. */
#include "format/orc/column_reader.h"

#include "base/cancel.h"
#include "base/limits.h"

#define ROW_OVERHEAD_BYTES 5 /* an offset and a null flag */

static void open_runs(struct orc_column_reader *reader, struct orc_runs *runs,
                      enum orc_stream_kind kind, enum orc_coding coding, bool is_signed)
{
    orc_stream_open(&runs->stream, &reader->decoding->file->source, &reader->decoding->budget,
                    reader->streams->places[kind]);
    orc_runs_begin(runs, coding, is_signed);
}

int orc_column_open(struct orc_column_reader *reader, const struct orc_streams *streams,
                    struct error *err)
{
    enum orc_kind kind = reader->stored->kind;
    const struct type *type = &reader->stored->field->type;
    enum orc_coding integers = streams->has_runs_v2 ? ORC_INTEGERS_V2 : ORC_INTEGERS_V1;
    bool is_bytes = !type_is_nested(type) && value_class_of(type) == VALUE_BYTES;
    if (streams->has_dictionary && !is_bytes)
        return error_set(err, EIO, "an ORC column has an encoding that does not suit its type");
    reader->streams = streams;
    reader->decoding->budget.held_bytes -=
        reader->dictionary.size + reader->dictionary_offsets.size;
    reader->dictionary.size = reader->dictionary_offsets.size = 0;
    reader->index_entry = (struct proto){0};
    reader->has_first = kind != ORC_STRUCT;
    reader->has_second = (is_bytes && !streams->has_dictionary) || kind == ORC_DECIMAL ||
                         kind == ORC_TIMESTAMP || kind == ORC_INSTANT;
    bool is_raw = (is_bytes && !streams->has_dictionary) || kind == ORC_DECIMAL ||
                  kind == ORC_FLOAT || kind == ORC_DOUBLE;
    enum orc_coding coding = is_raw                ? ORC_RAW
                             : kind == ORC_BOOLEAN ? ORC_BOOLEANS
                             : kind == ORC_BYTE    ? ORC_BYTES
                                                   : integers;
    open_runs(reader, &reader->present, ORC_PRESENT, ORC_BOOLEANS, false);
    open_runs(reader, &reader->first, type_is_nested(type) ? ORC_LENGTH : ORC_DATA, coding,
              !is_bytes && !type_is_nested(type));
    open_runs(reader, &reader->second, is_bytes ? ORC_LENGTH : ORC_SECONDARY, integers,
              kind == ORC_DECIMAL);
    return 0;
}

void orc_column_reader_free(struct orc_column_reader *reader)
{
    if (!reader)
        return;
    orc_stream_free(&reader->present.stream);
    orc_stream_free(&reader->first.stream);
    orc_stream_free(&reader->second.stream);
    buffer_free(&reader->dictionary);
    buffer_free(&reader->dictionary_offsets);
    buffer_free(&reader->index);
    free(reader);
}

int orc_spend(struct orc_decoding *decoding, uint64_t bytes, struct error *err)
{
    if (bytes > LIMIT_BATCH_BYTES - decoding->batch_bytes)
        return error_set(err, EFBIG, "a batch of its rows takes more than %d MiB",
                         (int)(LIMIT_BATCH_BYTES / MIB));
    decoding->batch_bytes += bytes;
    return 0;
}

/* The rows that are being appended. */
struct step {
    size_t rows, values;
    const char *nulls; /* NULL if all rows have values */
};

static size_t count_zeros(const char *flags, size_t count)
{
    size_t set = 0;
    for (size_t i = 0; i < count; i++)
        set += (size_t)flags[i];
    return count - set;
}

static int read_nulls(struct orc_column_reader *reader, struct step *step, struct error *err)
{
    const char *outer = step->nulls;
    char *nulls = reader->nulls;
    size_t rows = step->rows, stored = outer ? count_zeros(outer, rows) : rows;
    step->values = stored;
    if (reader->streams->places[ORC_PRESENT].size) {
        if (orc_runs_read_booleans(&reader->present, nulls, stored, err) < 0)
            return -1;
        for (size_t i = 0; i < stored; i++)
            nulls[i] ^= 1;
        step->values = count_zeros(nulls, stored);
        for (size_t row = rows; stored < row--;)
            nulls[row] = (char)(outer[row] || nulls[--stored]);
        step->nulls = nulls;
    }
    if (step->values == rows)
        step->nulls = NULL;
    return 0;
}

/* Moves the values at the start of `slots` to their rows, from the last one down. */
static inline void spread_of_width(char *slots, struct step step, size_t width)
{
    for (size_t row = step.rows, value = step.values; value < row--;) {
        if (step.nulls[row])
            memset(slots + row * width, 0, width);
        else
            memcpy(slots + row * width, slots + --value * width, width);
    }
}

static void spread(void *slots, struct step step, size_t width)
{
    if (!step.nulls)
        return;
    /* Constant widths turn the copies into moves. */
    if (width == 4)
        spread_of_width(slots, step, 4);
    else if (width == 8)
        spread_of_width(slots, step, 8);
    else
        spread_of_width(slots, step, width);
}

static void add_offsets(struct column *column, int64_t *lengths, struct step step)
{
    spread(lengths, step, sizeof *lengths);
    uint32_t end = column_offsets(column)[column->length];
    uint32_t *ends = buffer_extend(&column->offsets, step.rows * sizeof *ends);
    for (size_t row = 0; row < step.rows; row++)
        ends[row] = end += (uint32_t)lengths[row];
}

static int read_children(struct orc_column_reader *reader, struct column *column, size_t count,
                         const char *nulls, struct error *err)
{
    const struct orc_file *file = reader->decoding->file;
    size_t number = (size_t)(reader->stored - file->columns) + 1;
    for (size_t i = 0; i < column->child_count; i++, number = file->columns[number].end) {
        struct orc_column_reader *child = reader->decoding->readers[number];
        if (child && orc_column_read(child, &column->children[i], count, nulls, err) < 0)
            return -1;
    }
    return 0;
}

static int read_items(struct orc_column_reader *reader, struct column *column, struct step step,
                      struct error *err)
{
    size_t items;
    if (orc_read_lengths(reader->decoding, &reader->first, step.values, &items, err) < 0 ||
        orc_spend(reader->decoding, items, err) < 0)
        return -1;
    add_offsets(column, reader->decoding->numbers, step);
    for (size_t done = 0; done < items; done += ORC_STEP_ROWS)
        if (cancel_check(err) < 0 ||
            read_children(reader, column, MIN(items - done, ORC_STEP_ROWS), NULL, err) < 0)
            return -1;
    return 0;
}

static int read_bytes(struct orc_column_reader *reader, struct column *column, struct step step,
                      struct error *err)
{
    int64_t *lengths = reader->decoding->numbers;
    size_t width = type_width(column->type), start = column->values.size;
    if (orc_read_byte_arrays(reader, &column->values, step.values, err) < 0)
        return -1;
    if (!width) {
        add_offsets(column, lengths, step);
        return 0;
    }
    for (size_t i = 0; i < step.values; i++)
        if (lengths[i] != (int64_t)width)
            return error_set(err, EIO, "a value has not the length of its type");
    buffer_extend(&column->values, (step.rows - step.values) * width);
    spread(column->values.data + start, step, width);
    return 0;
}

static int read_values(struct orc_column_reader *reader, struct column *column, struct step step,
                       struct error *err)
{
    const struct type *type = column->type;
    if (type->kind == TYPE_STRUCT)
        return read_children(reader, column, step.rows, step.nulls, err);
    if (type_is_nested(type))
        return read_items(reader, column, step, err);
    if (value_class_of(type) == VALUE_BYTES)
        return read_bytes(reader, column, step, err);
    void *slots = buffer_extend(&column->values, step.rows * type_width(type));
    if (orc_read_scalars(reader, slots, step.values, err) < 0)
        return -1;
    spread(slots, step, type_width(type));
    return 0;
}

int orc_column_read(struct orc_column_reader *reader, struct column *column, size_t count,
                    const char *outer_nulls, struct error *err)
{
    struct orc_decoding *decoding = reader->decoding;
    struct step step = {.rows = count, .nulls = outer_nulls};
    if (orc_spend(decoding, count * (type_width(column->type) + ROW_OVERHEAD_BYTES), err) < 0 ||
        read_nulls(reader, &step, err) < 0 || read_values(reader, column, step, err) < 0) {
        if (reader->stored != decoding->file->columns)
            decoding->failed_field = reader->stored->field;
        return -1;
    }
    if (step.nulls || column->nulls.size) {
        size_t plain = column->length - column->nulls.size + (step.nulls ? 0 : count);
        memset(buffer_extend(&column->nulls, plain), 0, plain);
    }
    if (step.nulls)
        buffer_add(&column->nulls, step.nulls, count);
    column->length += count;
    return 0;
}
