/* What must hold for any text input, whether it is CSV or JSON. */
#ifndef BERGFS_TESTS_FUZZ_TEXT_ROWS_H
#define BERGFS_TESTS_FUZZ_TEXT_ROWS_H

#include <stdio.h>

#include "base/limits.h"
#include "format/text/reader.h"
#include "format/text/render.h"

#define MOST_OUTPUT ((size_t)(256 * KIB))

/* What one reading gave. */
struct reading {
    struct buffer csv, json;
    struct error error; /* code 0 for none */
};

static void reading_free(struct reading *reading)
{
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

static struct reading read_rows(const struct schema *schema, struct slice input, size_t piece)
{
    struct reading reading = {0};
    render_header(&reading.csv, ROWS_CSV, &schema->root);
    AUTO(text_reader_free)
    struct text_reader *reader =
        text_reader_new(schema, NULL, (struct batch_sink){keep_rows, &reading});
    for (size_t at = 0; at < input.size; at += piece)
        if (text_reader_feed(reader, (struct slice){input.data + at, MIN(piece, input.size - at)},
                             &reading.error) < 0)
            return reading;
    if (text_reader_finish(reader, &reading.error) == 0)
        reading.error.code = 0;
    return reading;
}

static void require_same(const struct reading *first, const struct schema *schema,
                         struct slice input, size_t piece, const char *what)
{
    SCOPED(reading_free) struct reading again = read_rows(schema, input, piece);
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

static void check_with_schema(const struct schema *schema, struct slice input, size_t piece)
{
    SCOPED(reading_free) struct reading whole = read_rows(schema, input, MIB);
    if (whole.error.code == EFBIG)
        return;
    require_same(&whole, schema, input, piece, "feeding it in pieces");
    if (whole.error.code)
        return;
    require_same(&whole, schema, buffer_slice(&whole.csv), MIB, "reading back its CSV");
    require_same(&whole, schema, buffer_slice(&whole.json), MIB, "reading back its JSON");
}

/* The first byte picks the size of the pieces and one of the struct types, or inference. */
static void check_text_rows(const uint8_t *data, size_t size, const char *const *types,
                            size_t count)
{
    if (!size)
        return;
    struct slice input = {(const char *)data + 1, size - 1};
    size_t choice = data[0] % (count + 1);
    struct error err;
    AUTO(schema_unref) struct schema *schema = NULL;
    if (choice == count) {
        AUTO(spool_unref) struct spool *spool = spool_of(input);
        schema = text_infer_schema(&spool, NULL, 1, &err);
        if (schema && text_check_start((struct slice){input.data, input.size / 2}, NULL, &err) < 0)
            abort();
    } else {
        AUTO(json_free) struct json *json = json_parse(slice_of(types[choice]), &err);
        schema = schema_new(NULL);
        if (type_from_json(&schema->root, json, TYPE_FROM_USER, &schema->arena, &err) < 0)
            abort();
    }
    if (schema)
        check_with_schema(schema, input, 1 + data[0] / (count + 1) % 19);
}

#define COLUMNS(...) "{\"type\":\"struct\",\"fields\":[" __VA_ARGS__ "]}"
#define NESTED(name, type) "{\"name\":\"" name "\",\"type\":" type "}"
#define COLUMN(name, type) NESTED(name, "\"" type "\"")

#endif
