/* Decodes strings and binary values, with or without a dictionary. */
#include "base/limits.h"
#include "format/orc/column_reader.h"

int orc_read_lengths(struct orc_decoding *decoding, struct orc_runs *runs, size_t count,
                     size_t *total, struct error *err)
{
    if (orc_runs_read(runs, decoding->numbers, count, err) < 0)
        return -1;
    uint64_t all_bits = 0, sum = 0;
    for (size_t i = 0; i < count; i++) {
        all_bits |= (uint64_t)decoding->numbers[i];
        sum += (uint64_t)decoding->numbers[i];
    }
    *total = sum;
    return all_bits > INT32_MAX ? orc_fail_damaged(err) : 0;
}

static int fail_large_dictionary(struct error *err)
{
    return error_set(err, EFBIG, "an ORC dictionary takes more than %d MiB",
                     (int)(LIMIT_BATCH_BYTES / MIB));
}

static int read_entries(struct orc_column_reader *reader, struct error *err)
{
    struct orc_decoding *decoding = reader->decoding;
    uint64_t count = reader->streams->dictionary_size;
    size_t end = 0;
    if (count > LIMIT_BATCH_BYTES / sizeof(uint32_t))
        return fail_large_dictionary(err);
    buffer_add(&reader->dictionary_offsets, &(uint32_t){0}, sizeof(uint32_t));
    for (size_t done = 0, step, bytes; done < count; done += step) {
        step = MIN(count - done, ORC_STEP_ROWS);
        if (orc_read_lengths(decoding, &reader->second, step, &bytes, err) < 0)
            return -1;
        if (end + bytes > LIMIT_BATCH_BYTES)
            return fail_large_dictionary(err);
        uint32_t *ends = buffer_extend(&reader->dictionary_offsets, step * sizeof *ends);
        for (size_t i = 0; i < step; i++)
            ends[i] = (uint32_t)(end += (size_t)decoding->numbers[i]);
    }
    struct orc_budget budget = decoding->budget; /* this stream is soon gone */
    SCOPED(orc_stream_free) struct orc_stream stream = {0};
    orc_stream_open(&stream, &decoding->file->source, &budget,
                    reader->streams->places[ORC_DICTIONARY_DATA]);
    return orc_stream_take(&stream, end, &reader->dictionary, err);
}

static int read_dictionary(struct orc_column_reader *reader, struct error *err)
{
    int result = read_entries(reader, err);
    memset(buffer_reserve(&reader->dictionary, ORC_PADDING), 0, ORC_PADDING);
    reader->decoding->budget.held_bytes +=
        reader->dictionary.size + reader->dictionary_offsets.size;
    return result;
}

static int look_up(struct orc_column_reader *reader, struct buffer *out, size_t count,
                   struct error *err)
{
    int64_t *lengths = reader->decoding->numbers, *indexes = reader->decoding->second_numbers;
    if ((!reader->dictionary_offsets.size && read_dictionary(reader, err) < 0) ||
        orc_runs_read(&reader->first, indexes, count, err) < 0)
        return -1;
    const uint32_t *offsets = (const void *)reader->dictionary_offsets.data;
    const char *entries = reader->dictionary.data;
    size_t total = 0, entry_count = reader->dictionary_offsets.size / sizeof *offsets - 1;
    for (size_t i = 0; i < count; i++) {
        if ((uint64_t)indexes[i] >= entry_count)
            return error_set(err, EIO, "a value lies outside its ORC dictionary");
        lengths[i] = offsets[indexes[i] + 1] - offsets[indexes[i]];
        total += (size_t)lengths[i];
    }
    if (orc_spend(reader->decoding, total, err) < 0)
        return -1;
    char *at = buffer_reserve(out, total + ORC_PADDING);
    for (size_t i = 0; i < count; at += lengths[i++]) {
        if (lengths[i] <= ORC_PADDING) /* a single move */
            memcpy(at, entries + offsets[indexes[i]], ORC_PADDING);
        else
            memcpy(at, entries + offsets[indexes[i]], (size_t)lengths[i]);
    }
    out->size += total;
    return 0;
}

static int read_direct(struct orc_column_reader *reader, struct buffer *out, size_t count,
                       struct error *err)
{
    size_t total;
    if (orc_read_lengths(reader->decoding, &reader->second, count, &total, err) < 0 ||
        orc_spend(reader->decoding, total, err) < 0)
        return -1;
    return orc_stream_take(&reader->first.stream, total, out, err);
}

/* A char(N) is stored with spaces up to its length, which are no part of the value. */
static void drop_padding(struct buffer *out, size_t start, int64_t *lengths, size_t count)
{
    const char *from = out->data + start;
    out->size = start;
    for (size_t i = 0; i < count; i++) {
        int64_t stored = lengths[i];
        while (lengths[i] && from[lengths[i] - 1] == ' ')
            lengths[i]--;
        memmove(out->data + out->size, from, (size_t)lengths[i]);
        out->size += (size_t)lengths[i];
        from += stored;
    }
}

int orc_read_byte_arrays(struct orc_column_reader *reader, struct buffer *out, size_t count,
                         struct error *err)
{
    size_t start = out->size;
    buffer_reserve(out, 0); /* so that an empty value has an address */
    if (count &&
        (reader->streams->has_dictionary ? look_up : read_direct)(reader, out, count, err) < 0)
        return -1;
    if (reader->stored->kind == ORC_CHAR)
        drop_padding(out, start, reader->decoding->numbers, count);
    return 0;
}
