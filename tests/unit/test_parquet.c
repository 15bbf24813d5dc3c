/* The writer and the reader against each other. Other software checks both in tests/interop. */
#include "base/limits.h"
#include "format/parquet/reader.h"
#include "format/parquet/writer.h"
#include "model/value_text.h"
#include "tests/unit/support/batches.h"

#define PICK(random, array) ((array)[next_random(random) % COUNT_OF(array)])

struct written {
    struct buffer bytes;
    struct arena arena;
    struct data_file file;
};

static void written_free(struct written *written)
{
    buffer_free(&written->bytes);
    arena_free(&written->arena);
}

static struct written write_rows(const struct schema *schema, const struct column *rows,
                                 const char *properties_text)
{
    struct error err;
    struct written out = {0};
    AUTO(json_free) struct json *properties = json_from_quotes(properties_text);
    AUTO(parquet_writer_free)
    struct parquet_writer *writer =
        parquet_writer_new(schema, properties, sink_to_buffer(&out.bytes), &err);
    assert_ok(writer && parquet_writer_add(writer, rows, &err) == 0, err);
    assert_ok(parquet_writer_finish(writer, &out.file, &out.arena, &err) == 0, err);
    assert_int_equal(out.file.file_size, out.bytes.size);
    assert_int_equal(out.file.record_count, rows->length);
    return out;
}

static struct parquet_file *open_bytes(struct slice bytes, struct error *err)
{
    AUTO(spool_unref) struct spool *spool = spool_of(bytes);
    AUTO(object_unref) struct object *object = object_of_spool(spool, "f.parquet");
    return parquet_open(object, err);
}

static int read_groups(const struct parquet_file *file, const bool *wanted, size_t first,
                       size_t count, struct batch_sink sink, struct error *err)
{
    AUTO(parquet_reader_free)
    struct parquet_reader *reader = parquet_read(file, wanted, first, count, err);
    struct column *batch;
    int more = -1;
    while (reader && (more = parquet_reader_next(reader, &batch, err)) > 0)
        sink.take(sink.context, batch, err);
    return more;
}

static void add_random_type(struct buffer *out, uint64_t *random, int depth)
{
    static const char *const primitives[] = {
        "boolean", "int",  "long",      "float",       "double",         "decimal(9,2)",
        "date",    "time", "timestamp", "timestamptz", "decimal(18,0)",  "timestamp_ns",
        "string",  "uuid", "fixed[3]",  "binary",      "decimal(38,10)", "decimal(20,1)",
    };
    static const char *const openings[] = {"list<", "map<string!,", "struct<a:"};
    if (!depth || next_random(random) % 2) {
        buffer_add_text(out, PICK(random, primitives));
    } else {
        const char *opening = PICK(random, openings);
        buffer_add_text(out, opening);
        add_random_type(out, random, depth - 1);
        if (*opening == 's') {
            buffer_add_text(out, " b:");
            add_random_type(out, random, depth - 1);
        }
        buffer_add_char(out, '>');
    }
    buffer_add_text(out, next_random(random) % 3 ? "" : "!");
}

struct generator {
    uint64_t random;
    uint64_t variety, null_percent;
};

static void add_random_value(struct generator *generator, struct column *column)
{
    const struct type *type = column->type;
    uint64_t seed = next_random(&generator->random) % generator->variety;
    uint64_t words[3] = {next_random(&seed), next_random(&seed), next_random(&seed)};
    for (size_t i = 0; type->kind == TYPE_STRING && i < COUNT_OF(words); i++)
        words[i] &= 0x7f7f7f7f7f7f7f7f;
    size_t width = type_width(type);
    struct value value = {.bytes = {(const char *)words, width ? width : words[0] % sizeof words}};
    if (type->kind == TYPE_BOOLEAN)
        value.integer = (int64_t)(words[0] & 1);
    else if (type->kind == TYPE_DECIMAL)
        value.decimal =
            (int128)(int64_t)words[0] * words[1] % decimal_power_of_ten(type->precision);
    else if (value_class_of(type) != VALUE_BYTES)
        assert_true(value_decode(&value, type, value.bytes));
    column_append_value(column, &value);
}

static void add_random_row(struct generator *generator, struct column *column, bool required)
{
    const struct type *type = column->type;
    if (!required && next_random(&generator->random) % 100 < generator->null_percent) {
        column_append_nulls(column, 1);
    } else if (!type_is_nested(type)) {
        add_random_value(generator, column);
    } else {
        for (uint64_t items = type->kind == TYPE_STRUCT ? 1 : next_random(&generator->random) % 4;
             items; items--)
            for (size_t i = 0; i < type->field_count; i++)
                add_random_row(generator, &column->children[i], type->fields[i].required);
        column_end_nested(column);
    }
}

static void assert_metrics_hold(const struct data_file *file, const struct column *rows)
{
    for (size_t i = 0; i < file->metrics->column_count; i++) {
        const struct column_metrics *metrics = &file->metrics->columns[i];
        const struct column *column = column_find_id(rows, metrics->field_id);
        if (!column) {
            assert_true(metrics->null_count < 0 && !metrics->lower.data && !metrics->upper.data);
            continue;
        }
        int64_t nulls = 0, nans = 0;
        for (size_t row = 0; row < column->length; row++) {
            struct value value = column_get(column, row), bound;
            bool is_nan = !value.is_null && value_is_nan(column->type, &value);
            nulls += value.is_null;
            nans += is_nan;
            if (value.is_null || is_nan)
                continue;
            if (metrics->lower.data && value_decode(&bound, column->type, metrics->lower))
                assert_true(value_compare(column->type, &bound, &value) <= 0);
            else
                assert_int_equal(column->type->kind, TYPE_UUID);
            if (metrics->upper.data && value_decode(&bound, column->type, metrics->upper))
                assert_true(value_compare(column->type, &bound, &value) >= 0);
        }
        assert_int_equal(metrics->value_count, column->length);
        assert_int_equal(metrics->null_count, nulls);
        assert_int_equal(MAX(metrics->nan_count, 0), nans);
    }
}

static void check_random_table(uint64_t seed)
{
    static const size_t lengths[] = {0, 1, 7, 9, 100, 1000, 1000, BATCH_ROWS + 100};
    static const uint64_t varieties[] = {1, 3, 200, UINT64_MAX}, null_percents[] = {0, 1, 40, 100};
    static const char *const settings[] = {
        "{}",
        "{'write.parquet.compression-codec':'uncompressed','write.parquet.page-size-bytes':'50'}",
        "{'write.parquet.compression-codec':'snappy','write.parquet.row-group-limit':'333'}",
        "{'write.parquet.compression-codec':'GZIP','write.parquet.compression-level':'1'}",
        "{'write.parquet.page-row-limit':'64','write.parquet.dict-size-bytes':'40'}",
        "{'write.parquet.row-group-size-bytes':'70000'}",
    };
    struct error err;
    SCOPED(buffer_free) struct buffer outline = {0};
    for (int i = 0; i < 4; i++) {
        buffer_printf(&outline, "%sc%d:", i ? " " : "", i);
        add_random_type(&outline, &seed, 3);
    }
    AUTO(schema_unref) struct schema *schema = schema_from_outline(buffer_text(&outline));
    SCOPED(column_free) struct column rows;
    SCOPED(column_free) struct column back;
    column_init(&rows, &schema->root);
    column_init(&back, &schema->root);
    struct generator generator = {.variety = PICK(&seed, varieties)};
    generator.null_percent = PICK(&seed, null_percents);
    for (size_t left = PICK(&seed, lengths); left; left--)
        add_random_row(&generator, &rows, true);

    const char *properties = PICK(&seed, settings);
    SCOPED(written_free) struct written written = write_rows(schema, &rows, properties);
    SCOPED(written_free) struct written again = write_rows(schema, &rows, properties);
    assert_true(slice_equal(buffer_slice(&written.bytes), buffer_slice(&again.bytes)));
    assert_metrics_hold(&written.file, &rows);

    AUTO(parquet_close) struct parquet_file *file = open_bytes(buffer_slice(&written.bytes), &err);
    assert_ok(file && read_groups(file, NULL, 0, SIZE_MAX, sink_to_batch(&back), &err) == 0, err);
    assert_true(type_equal(parquet_type(file), &schema->root));
    assert_true(parquet_matches(file, &schema->root) && parquet_is_portable(file));
    assert_batches_equal(&rows, &back);
}

static void random_tables_come_back_equal(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 150; seed++)
        check_random_table(seed);
}

/* `expected` has "values/nulls/NaNs lower..upper" for each column, with ? for a missing bound. */
static void assert_metrics(const char *outline, const char *lines, const char *properties,
                           const char *expected)
{
    AUTO(schema_unref) struct schema *schema = schema_from_outline(outline);
    SCOPED(column_free) struct column rows = batch_from_lines(schema, lines);
    SCOPED(written_free) struct written written = write_rows(schema, &rows, properties);
    SCOPED(buffer_free) struct buffer text = {0};
    for (size_t i = 0; i < written.file.metrics->column_count; i++) {
        const struct column_metrics *metrics = &written.file.metrics->columns[i];
        const struct field *field = schema_find_id(schema, metrics->field_id);
        buffer_printf(&text, "%s%s %d/%d/%d", i ? ", " : "", field->name, (int)metrics->value_count,
                      (int)metrics->null_count, (int)metrics->nan_count);
        for (int is_upper = 0; is_upper < 2; is_upper++) {
            struct slice bound = is_upper ? metrics->upper : metrics->lower;
            struct value value;
            buffer_add_text(&text, is_upper ? ".." : " ");
            if (bound.data && value_decode(&value, &field->type, bound))
                value_write_text(&text, &field->type, &value);
            else
                buffer_add_char(&text, '?');
        }
    }
    assert_string_equal(buffer_text(&text), expected);
}

static void bounds_are_exact_and_leave_out_nan(void **state)
{
    (void)state;
    const char *row_a_group = "{'write.parquet.row-group-limit':'1'}";
    assert_metrics("a:double", "{'a':'NaN'}\n{'a':-1.5}\n{}\n{'a':2.5}", row_a_group,
                   "a 4/1/1 -1.5..2.5");
    assert_metrics("a:float b:int", "{'a':'NaN'}", "{}", "a 1/0/1 ?..?, b 1/1/-1 ?..?");
    assert_metrics("a:decimal(30,1)", "{'a':'-0.1'}\n{'a':'25.6'}\n{'a':'-300'}", "{}",
                   "a 3/0/-1 -300.0..25.6");
    assert_metrics("a:string", "{'a':'order 12b'}\n{'a':'order 12c'}\n{'a':'order 12a'}", "{}",
                   "a 3/0/-1 order 12a..order 12c");
    assert_metrics("a:binary", "{'a':'0100'}\n{'a':'80'}\n{'a':'01'}\n{'a':'8000'}\n{'a':'7fff'}",
                   "{}", "a 5/0/-1 01..8000");
    assert_metrics("s:struct<x:int!> l:list<int>", "{'s':{'x':4},'l':[1]}\n{}", "{}",
                   "x 2/1/-1 4..4, element -1/-1/-1 ?..?");
}

static void long_bounds_are_cut_and_still_bound(void **state)
{
    (void)state;
    const char *two = "{'write.metadata.metrics.default':'truncate(2)'}";
    assert_metrics("a:string", "{'a':'abcdefghijklmnopq'}", "{}",
                   "a 1/0/-1 abcdefghijklmnop..abcdefghijklmnoq");
    assert_metrics("a:string", "{'a':'äöü'}\n{'a':'ä'}", two, "a 2/0/-1 ä..ä÷");
    assert_metrics("a:string", "{'a':'a\\ud7ffz'}", two, "a 1/0/-1 a\ud7ff..a\ue000");
    assert_metrics("a:string", "{'a':'a\\udbff\\udfffz'}", two, "a 1/0/-1 a\U0010ffff..b");
    assert_metrics("a:binary b:binary", "{'a':'01ff00','b':'ffff00'}", two,
                   "a 1/0/-1 01ff..02, b 1/0/-1 ffff..?");
}

static void metrics_follow_the_table_properties(void **state)
{
    (void)state;
    const char *outline = "a:int s:struct<b:string> c:int";
    const char *row = "{'a':1,'s':{'b':'abcdefghijklmnopq'},'c':3}";
    assert_metrics(outline, row,
                   "{'write.metadata.metrics.default':'none',"
                   "'write.metadata.metrics.column.s.b':'full',"
                   "'write.metadata.metrics.column.c':'counts'}",
                   "b 1/0/-1 abcdefghijklmnopq..abcdefghijklmnopq, c 1/0/-1 ?..?");
    assert_metrics(outline, row, "{'write.metadata.metrics.max-inferred-column-defaults':'1'}",
                   "a 1/0/-1 1..1");
}

static int keep_second_column(void *context, const struct column *batch, struct error *err)
{
    (void)err;
    assert_int_equal(batch->children[0].length, 0);
    column_append_range(context, &batch->children[1], 0, batch->length);
    return 0;
}

static void only_the_wanted_columns_and_groups_are_read(void **state)
{
    (void)state;
    struct error err;
    AUTO(schema_unref) struct schema *schema = schema_from_outline("a:string s:struct<b:int>");
    SCOPED(column_free)
    struct column rows = batch_from_lines(schema, "{'s':{'b':1}}\n{'s':{'b':2}}\n{'s':{'b':3}}");
    SCOPED(written_free)
    struct written written = write_rows(schema, &rows, "{'write.parquet.row-group-limit':'1'}");
    AUTO(parquet_close) struct parquet_file *file = open_bytes(buffer_slice(&written.bytes), &err);
    SCOPED(column_free) struct column back;
    column_init(&back, &schema->root.fields[1].type);
    struct batch_sink sink = {keep_second_column, &back};
    assert_ok(file && read_groups(file, (bool[]){false, true}, 1, 1, sink, &err) == 0, err);
    assert_batch_is(&back, "{'b':2}");
    assert_int_equal(written.file.metrics->split_count, 3);
}

static int note_largest(void *context, const struct column *batch, struct error *err)
{
    (void)err;
    size_t *largest = context;
    *largest = MAX(*largest, column_bytes(batch));
    return 0;
}

static void batches_of_large_values_stay_small(void **state)
{
    (void)state;
    struct error err;
    AUTO(schema_unref) struct schema *schema = schema_from_outline("a:binary");
    AUTO(free) char *zeros = mem_zalloc(MIB, 1);
    SCOPED(column_free) struct column rows;
    column_init(&rows, &schema->root);
    for (int i = 0; i < 48; i++) {
        column_append_value(rows.children, &(struct value){.bytes = {zeros, MIB}});
        column_end_nested(&rows);
    }
    SCOPED(written_free)
    struct written written =
        write_rows(schema, &rows, "{'write.parquet.row-group-size-bytes':'999999999'}");
    AUTO(parquet_close) struct parquet_file *file = open_bytes(buffer_slice(&written.bytes), &err);
    size_t largest = 0;
    struct batch_sink sink = {note_largest, &largest};
    assert_ok(file && read_groups(file, NULL, 0, 1, sink, &err) == 0, err);
    assert_int_equal(parquet_group_rows(file, 0), 48);
    assert_in_range(largest, MIB, 17 * MIB);
}

/* Checksums cover the pages, so changed values never pass. The footer has no such cover. */
static void damage_is_an_error_and_never_other_values(void **state)
{
    (void)state;
    struct error err;
    AUTO(schema_unref)
    struct schema *schema = schema_from_outline("a:long m:map<string!,list<struct<x:int y:date>>>");
    SCOPED(column_free) struct column rows;
    column_init(&rows, &schema->root);
    struct generator generator = {.variety = 2, .null_percent = 20};
    for (int i = 0; i < 20; i++)
        add_random_row(&generator, &rows, true);
    SCOPED(written_free)
    struct written written =
        write_rows(schema, &rows, "{'write.parquet.compression-codec':'uncompressed'}");
    struct buffer *bytes = &written.bytes;
    uint32_t footer_size;
    memcpy(&footer_size, bytes->data + bytes->size - 8, sizeof footer_size);
    size_t failures = 0;
    for (size_t bit = 0; bit < bytes->size * 8; bit++) {
        ((uint8_t *)bytes->data)[bit / 8] ^= 1 << bit % 8;
        AUTO(parquet_close) struct parquet_file *file = open_bytes(buffer_slice(bytes), &err);
        ((uint8_t *)bytes->data)[bit / 8] ^= 1 << bit % 8;
        SCOPED(column_free) struct column back;
        column_init(&back, file ? parquet_type(file) : &schema->root);
        if (!file || read_groups(file, NULL, 0, SIZE_MAX, sink_to_batch(&back), &err)) {
            assert_true(text_starts_with(err.message, "f.parquet: "));
            failures++;
        } else if (bit / 8 < bytes->size - 8 - footer_size) {
            assert_batches_equal(&rows, &back);
        }
    }
    assert_true(failures > bytes->size * 4);
    for (size_t size = 0; size < bytes->size; size++)
        assert_error(!open_bytes((struct slice){bytes->data, size}, &err), err, EIO, "Parquet");
}

static void what_cannot_be_written_is_refused(void **state)
{
    (void)state;
    struct error err;
    SCOPED(buffer_free) struct buffer bytes = {0};
    struct sink sink = sink_to_buffer(&bytes);
    AUTO(schema_unref) struct schema *opaque = schema_from_outline("v:tensor");
    assert_error(!parquet_writer_new(opaque, NULL, sink, &err), err, ENOTSUP, "column v: tensor");

    AUTO(schema_unref) struct schema *schema = schema_from_outline("s:struct<a:int>");
    AUTO(json_free)
    struct json *lzo = json_from_quotes("{'write.parquet.compression-codec':'lzo'}");
    assert_error(!parquet_writer_new(schema, lzo, sink, &err), err, EINVAL, "\"lzo\"");

    SCOPED(column_free) struct column rows = batch_from_lines(schema, "{}\n{'s':{}}");
    schema->root.fields[0].type.fields[0].required = true;
    AUTO(parquet_writer_free)
    struct parquet_writer *writer = parquet_writer_new(schema, NULL, sink, &err);
    assert_error(parquet_writer_add(writer, &rows, &err) ||
                     parquet_writer_finish(writer, NULL, NULL, &err),
                 err, EINVAL, "column s.a: a required value is null");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_tables_come_back_equal),
        cmocka_unit_test(bounds_are_exact_and_leave_out_nan),
        cmocka_unit_test(long_bounds_are_cut_and_still_bound),
        cmocka_unit_test(metrics_follow_the_table_properties),
        cmocka_unit_test(only_the_wanted_columns_and_groups_are_read),
        cmocka_unit_test(batches_of_large_values_stay_small),
        cmocka_unit_test(damage_is_an_error_and_never_other_values),
        cmocka_unit_test(what_cannot_be_written_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
