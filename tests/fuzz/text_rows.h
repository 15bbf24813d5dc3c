/* What must hold for any text input, whether it is CSV or JSON. */
#ifndef BERGFS_TESTS_FUZZ_TEXT_ROWS_H
#define BERGFS_TESTS_FUZZ_TEXT_ROWS_H

#include <stdio.h>

#include "base/limits.h"
#include "format/text/reader.h"
#include "format/text/render.h"
#include "format/text/splitter.h"
#include "write/schema_growth.h"

#define MOST_OUTPUT ((size_t)(256 * KIB))

/* What one reading gave. */
struct reading {
    struct buffer csv, json;
    struct read_report report;
    struct error error; /* code 0 for none */
};

static void reading_free(struct reading *reading)
{
    read_report_free(&reading->report);
    buffer_free(&reading->csv);
    buffer_free(&reading->json);
}

static int keep_rows(void *context, const struct column *batch, struct error *err)
{
    struct reading *reading = context;
    if (reading->json.size + column_bytes(batch) > MOST_OUTPUT)
        return error_set(err, EFBIG, "that is too much to compare");
    render_rows(&reading->csv, ROWS_CSV, batch);
    render_rows(&reading->json, ROWS_JSONL, batch);
    return 0;
}

static struct reading read_rows(const struct schema *schema, const struct read_options *options,
                                struct slice input, size_t piece)
{
    struct reading reading = {0};
    struct read_request request = {schema, NULL, options, &reading.report, {keep_rows, &reading}};
    AUTO(text_reader_free) struct text_reader *reader = text_reader_new(request);
    int result = 1;
    for (int readings = 0; result > 0; readings++) {
        if (readings == 2)
            abort();
        reading.csv.size = reading.json.size = 0;
        render_header(&reading.csv, ROWS_CSV, &schema->root);
        for (size_t at = 0; at < input.size; at += piece)
            if (text_reader_feed(reader,
                                 (struct slice){input.data + at, MIN(piece, input.size - at)},
                                 &reading.error) < 0)
                return reading;
        result = text_reader_finish(reader, &reading.error);
    }
    if (result == 0)
        reading.error.code = 0;
    return reading;
}

static void require_same(const struct reading *first, const struct schema *schema,
                         const struct read_options *options, struct slice input, size_t piece,
                         const char *what)
{
    SCOPED(reading_free) struct reading again = read_rows(schema, options, input, piece);
    bool same = first->error.code ? strcmp(first->error.message, again.error.message) == 0
                                  : !again.error.code && slice_equal(buffer_slice(&first->json),
                                                                     buffer_slice(&again.json));
    if (same || again.error.code == EFBIG)
        return;
    fprintf(stderr, "%s changed the result:\n%s\n%s\n", what,
            first->error.code ? first->error.message : "rows",
            again.error.code ? again.error.message : "rows");
    abort();
}

static void split_rows(const struct schema *schema, const struct read_options *options,
                       struct slice input)
{
    struct error err;
    SCOPED(buffer_free) struct buffer pieces = {0};
    AUTO(text_splitter_free)
    struct text_splitter *splitter = text_splitter_new(schema, NULL, options);
    struct slice half = {input.data, input.size / 2};
    if (text_splitter_feed(splitter, half, &err) == 0 &&
        text_splitter_take(splitter, &pieces, &err) == 0 &&
        text_splitter_feed(splitter, slice_after(input, half.size), &err) == 0 &&
        text_splitter_finish(splitter, &err) == 0)
        text_splitter_take(splitter, &pieces, &err);
}

static void check_with_schema(const struct schema *schema, const struct read_options *options,
                              struct slice input, size_t piece)
{
    static const struct read_options as_overwrite = {.replaces_rows = true};
    SCOPED(reading_free) struct reading whole = read_rows(schema, options, input, MIB);
    if (whole.error.code == EFBIG)
        return;
    require_same(&whole, schema, options, input, piece, "feeding it in pieces");
    split_rows(schema, options, input);
    if (whole.error.code)
        return;
    if (whole.report.bad_rows > options->bad_rows)
        abort();
    require_same(&whole, schema, &as_overwrite, buffer_slice(&whole.csv), MIB,
                 "reading back its CSV");
    require_same(&whole, schema, &as_overwrite, buffer_slice(&whole.json), MIB,
                 "reading back its JSON");
}

#define OPTION_BYTES 3
#define OPTIONS_MARK 0xfd

static struct read_options options_of(const uint8_t *bits)
{
    static const char *const encodings[] = {"", "latin1", "UTF-16", "SHIFT_JIS"};
    struct read_options options = {.evolve = bits[0] & 1,
                                   .short_rows = bits[0] & 2,
                                   .keep_empty_rows = bits[0] & 4,
                                   .truncate_times = bits[0] & 8,
                                   .quote = bits[0] & 16 ? QUOTE_NONE : QUOTE_UNSTATED,
                                   .escape = bits[0] & 32 ? ESCAPE_BACKSLASH : ESCAPE_UNSTATED,
                                   .replaces_rows = bits[0] & 64,
                                   .date_order_is_default = bits[0] & 128,
                                   .date_order = (bits[1] & 3) % 3,
                                   .header = (bits[1] >> 2 & 3) % 3,
                                   .skip = bits[1] >> 4 & 3,
                                   .bad_rows = (int64_t[]){0, 1, 5, ANY_BAD_ROWS}[bits[1] >> 6],
                                   .separator = "\0\0,;\t :\1"[bits[2] & 7]};
    stpcpy(options.encoding, encodings[bits[2] >> 3 & 3]);
    if (bits[2] & 32)
        strings_add(&options.nulls, "-");
    return options;
}

static struct schema *evolved(const struct schema *schema, const struct ingest_input *input)
{
    struct error err;
    SCOPED(input_survey_free) struct input_survey survey = {0};
    SCOPED(growth_free) struct growth growth = {.last_id = 1000};
    if (ingest_survey(&survey, input, schema, &err) < 0)
        return NULL;
    AUTO(schema_unref) struct schema *grown = schema_grow(schema, &survey, &growth, &err);
    return grown && schema_check(grown, &err) == 0 ? TAKE(grown) : NULL;
}

/*
 * The first byte picks the size of the pieces and one of the struct types, or inference. An input
 * may end with OPTIONS_MARK and the bytes of its options.
 */
static void check_text_rows(const uint8_t *data, size_t size, const char *const *types,
                            size_t count)
{
    if (!size)
        return;
    SCOPED(read_options_free) struct read_options options = {0};
    if (size > OPTION_BYTES + 1 && data[size - OPTION_BYTES - 1] == OPTIONS_MARK) {
        options = options_of(data + size - OPTION_BYTES);
        size -= OPTION_BYTES + 1;
    }
    struct slice text = {(const char *)data + 1, size - 1};
    AUTO(spool_unref) struct spool *spool = spool_of(text);
    struct ingest_input input = {spool, NULL, options};
    size_t choice = data[0] % (count + 1);
    struct error err;
    AUTO(schema_unref) struct schema *schema = NULL;
    if (choice == count) {
        SCOPED(read_report_free) struct read_report report = {0};
        schema = ingest_infer_schema(&input, 1, &report, &err);
        if (schema &&
            ingest_check_start(&input, (struct slice){text.data, text.size / 2}, &err) < 0)
            abort();
    } else {
        AUTO(json_free) struct json *json = json_parse(slice_of(types[choice]), &err);
        AUTO(schema_unref) struct schema *table = schema_new(NULL);
        if (type_from_json(&table->root, json, TYPE_FROM_USER, &table->arena, &err) < 0)
            abort();
        type_assign_ids(&table->root, &(int32_t){0});
        schema = options.evolve ? evolved(table, &input) : TAKE(table);
    }
    if (schema)
        check_with_schema(schema, &options, text, 1 + data[0] / (count + 1) % 19);
}

#define COLUMNS(...) "{\"type\":\"struct\",\"fields\":[" __VA_ARGS__ "]}"
#define NESTED(name, type) "{\"name\":\"" name "\",\"type\":" type "}"
#define COLUMN(name, type) NESTED(name, "\"" type "\"")

#endif
