/* CSV and JSON into rows and back. Every input is also fed in small pieces, to the same result. */
#include "tests/unit/support/check.h"

#include "base/compress.h"
#include "base/limits.h"
#include "format/text/reader.h"
#include "format/text/render.h"
#include "write/ingest.h"

#define ORDERS "id long!/name string/price double"
#define CLEAN "id,name,price\n1,Café,1234.5\n2,\"a, b\",0.25\n"
#define BOM "\xef\xbb\xbf"
#define LIST(element) "{'type':'list','element':" element "}"
#define MAP(key, value) "{'type':'map','key':" key ",'value':" value "}"
#define POINT "{'type':'struct','fields':[{'name':'x','type':'int'},{'name':'y','type':'string'}]}"

/* In the JSON of these tests, ' stands for ". */
static char *with_double_quotes(const char *text)
{
    char *copy = mem_strdup(text);
    for (char *quote = copy; (quote = strchr(quote, '\''));)
        *quote = '"';
    return copy;
}

/* "name type/name type", with ! after a required column's type. */
static struct schema *schema_of(const char *description)
{
    struct error err;
    SCOPED(strings_free) struct strings columns = {0};
    strings_split(&columns, description, '/');
    struct schema *schema = schema_new(NULL);
    schema->root.fields = ARENA_NEW(&schema->arena, struct field, columns.count);
    schema->root.field_count = columns.count;
    for (size_t i = 0; i < columns.count; i++) {
        struct field *field = &schema->root.fields[i];
        char *space = strrchr(columns.items[i], ' '), *mark = strchr(space, '!');
        *space = '\0';
        if ((field->required = mark))
            *mark = '\0';
        field->name = arena_strdup(&schema->arena, columns.items[i]);
        AUTO(free) char *type = with_double_quotes(space + 1);
        AUTO(json_free)
        struct json *json = *type == '{' ? json_parse(slice_of(type), &err) : json_new_string(type);
        assert_ok(type_from_json(&field->type, json, TYPE_FROM_USER, &schema->arena, &err) == 0,
                  err);
    }
    type_assign_ids(&schema->root, &(int32_t){0});
    return schema;
}

struct rendering {
    enum row_format format;
    struct buffer text;
};

static struct read_options options; /* none, unless a test sets them for a while */

static int render_batch(void *context, const struct column *batch, struct error *err)
{
    (void)err;
    struct rendering *output = context;
    render_rows(&output->text, output->format, batch);
    return 0;
}

/* The rows, or NULL. */
static char *read_in_pieces(const struct schema *schema, struct slice input, size_t piece,
                            enum row_format format, struct error *err)
{
    struct rendering output = {.format = format};
    SCOPED(read_report_free) struct read_report report = {0};
    struct read_request request = {schema, NULL, &options, &report, {render_batch, &output}};
    AUTO(text_reader_free) struct text_reader *reader = text_reader_new(request);
    int result = 1;
    while (result > 0) {
        output.text.size = 0;
        render_header(&output.text, format, &schema->root);
        result = 0;
        for (size_t at = 0; at < input.size && result == 0; at += piece)
            result = text_reader_feed(
                reader, (struct slice){input.data + at, MIN(piece, input.size - at)}, err);
        result = result < 0 ? -1 : text_reader_finish(reader, err);
    }
    if (result == 0)
        return buffer_take(&output.text);
    buffer_free(&output.text);
    return NULL;
}

static char *read_as(const struct schema *schema, struct slice input, enum row_format format,
                     struct error *err)
{
    char *whole = read_in_pieces(schema, input, MAX(input.size, 1), format, err);
    for (size_t piece = 1; piece < 20; piece += 2) {
        struct error other;
        AUTO(free) char *split = read_in_pieces(schema, input, piece, format, &other);
        assert_string_equal(split ? split : other.message, whole ? whole : err->message);
    }
    return whole;
}

static void assert_reads(const struct schema *schema, struct slice input, const char *csv)
{
    struct error err;
    AUTO(free) char *rows = read_as(schema, input, ROWS_CSV, &err);
    assert_ok(rows, err);
    assert_string_equal(rows, csv);
}

static void files_as_people_save_them_give_the_clean_rows(void **state)
{
    (void)state;
    static const char *const inputs[] = {
        CLEAN,
        BOM CLEAN,
        "id,name,price\r\n1,Café,1234.5\r\n2,\"a, b\",0.25\r\n",
        "id,name,price\r1,Café,1234.5\r2,\"a, b\",0.25",
        "\n\nID , Name,PRICE\n\n1,Café, 1234.5\n   \n2.0,\"a, b\",2.5E-01\n\n",
        "price|id|name\n1234.5|1|Café\n.25|2|a, b\n",
        "id\tname\tprice\n1\tCafé\t1234.5\n2\ta, b\t0.25\n",
        "id;name;price\n1;Café;1234,5\n2;a, b;0,25\n",
        "id;name;price\n1;Café;1.234,5\n2;a, b;0,250\n",
        "id;name;price\n1;Café;1\xc2\xa0"
        "234,5\n2;a, b;0,25\n",
        "id,name,price\n1,Café,\"1,234.5\"\n2,\"a, b\",0.25\n",
        "sep=:\nid:name:price\n1:Café:1234.5\n2:a, b:0.25\n",
        "id, name, price\n1, Café, 1234.5\n2, \"a, b\", 0.25\n",
        "id,name,price,\n1,Café,1234.5,\n2,\"a, b\",0.25,\n",
        "\"id\",\"name\",\"price\"\n\"1\",\"Café\",\"1234.5\"\n\"2\",\"a, b\",\"0.25\"\n",
        "Orders, March 2026\n# by hand\n\"Draft; not final\",,\n,,\n" CLEAN,
        "Orders | Q1; draft\n" CLEAN,
        "#TYPE Selected.System.Order\r\n" CLEAN,
        "\x1e{\"id\":1,\"name\":\"Café\",\"price\":1234.5}\n"
        "\x1e{\"id\":2,\"name\":\"a, b\",\"price\":0.25}\n",
        "Orders,,\nid,name,price\n1,Café,1234.5\nOrders,,\nid,name,price\n2,\"a, b\",0.25\n",
        BOM "id,name,price\r\n1,Café,1234.5\r\n" BOM "id,name,price\n2,\"a, b\",0.25\n",
        "1,Café,1234.5\n2,\"a, b\",0.25\n",
        "1;Café;1234,5\n2;a, b;0,25\n",
        "{\"id\":1,\"name\":\"Caf\\u00e9\",\"price\":1234.5}\n\n" BOM
        "{\"PRICE\":\"0.25\",\"name\":\"a, b\",\"id\":2}",
        " {\n \"id\": 1,\n \"name\": \"Café\",\n \"price\": 12345e-1\n}{\"id\":2,\"name\":\"a, b\","
        "\"price\":0.25}\n",
        "[ {\"id\":1,\"name\":\"Café\",\"price\":1234.5} ,\n{\"id\":2,\"name\":\"a, "
        "b\",\"price\":0.25}"
        "]\n[]",
    };
    AUTO(schema_unref) struct schema *schema = schema_of(ORDERS);
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        assert_reads(schema, slice_of(inputs[i]), CLEAN);
}

static void add_utf16(struct buffer *out, const uint16_t *text, bool big_endian)
{
    for (; *text; text++)
        buffer_add(out, &(uint16_t){big_endian ? __builtin_bswap16(*text) : *text}, 2);
}

static void utf16_and_gzip_are_decoded(void **state)
{
    (void)state;
    struct error err;
    AUTO(schema_unref) struct schema *schema = schema_of(ORDERS);
    const char *expected = "id,name,price\n1,é😀,2.5\n";
    for (int variant = 0; variant < 4; variant++) {
        SCOPED(buffer_free) struct buffer wide = {0};
        SCOPED(buffer_free) struct buffer packed = {0};
        add_utf16(&wide, &u"\xfeffid\tname\tprice\r\n1\té😀\t2,5\r\n"[variant / 2], variant % 2);
        assert_reads(schema, buffer_slice(&wide), expected);
        struct slice halves[] = {{wide.data, 7}, {wide.data + 7, wide.size - 7}};
        for (int i = 0; i < 2; i++)
            assert_ok(codec_compress(CODEC_GZIP, 1, halves[i], &packed, &err) == 0, err);
        assert_reads(schema, buffer_slice(&packed), expected);

        packed.size--;
        assert_error(!read_as(schema, buffer_slice(&packed), ROWS_CSV, &err), err, EINVAL,
                     "cut short");
        packed.data[packed.size++ - 5] ^= 1;
        assert_error(!read_as(schema, buffer_slice(&packed), ROWS_CSV, &err), err, EINVAL,
                     "damaged");
        wide.size--;
        assert_error(!read_as(schema, buffer_slice(&wide), ROWS_CSV, &err), err, EINVAL, "UTF-16");
    }
}

static void bad_input_is_refused_with_its_place_and_cause(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {ORDERS, "id,name,price\n1,\"a\r\nb\",2\n2,b,x\n",
         "line 4, column 3 (price): \"x\" is not"},
        {ORDERS, "id,nam,price\n1,a,2\n", "line 1, column 2: there is no column \"nam\""},
        {ORDERS, "Report\n\nid;nam;price\n", "line 3, column 2: there is no column \"nam\""},
        {ORDERS, "id,name,NAME\n", "\"NAME\" is given twice"},
        {ORDERS, "name,price\na,2\n", "line 1, column 3: the required column \"id\" is missing"},
        {ORDERS, "id,name\n,a\n", "line 2, column 1 (id): a value is required"},
        {ORDERS, "id,name\n1\n", "line 2, column 2: \"1\" has 1 field, but the header has 2"},
        {ORDERS, "id,name\n1,a,b\n", "line 2, column 3"},
        {ORDERS, "id,name,\n1,a,b\n", "\"b\" stands under an empty column name"},
        {ORDERS, "id,name\n1,\"a\n2,b\n", "line 2, column 2: a quote is never closed"},
        {ORDERS, "id,name\n1,\"a\"b\n", "line 2, column 2: text follows a closing quote"},
        {ORDERS, "id,name\n1,a\n2,caf\xe9\n", "line 3, column 2: \"caf\\xe9\" is not UTF-8"},
        {ORDERS, "oops\n1,a,2\n", "line 1, column 2: \"oops\" has 1 field"},
        {ORDERS, "x,a,2\nid,name,price\n", "line 1, column 1 (id): \"x\" is not a valid long"},
        {ORDERS, "id;price\n1;1.234\n2;0,5\n3;0.5\n", "line 2, column 2 (price): \"1.234\""},
        {ORDERS, "id;price\n1;1.234\n",
         "(price): \"1.234\" is not a valid double: it is ambiguous"},
        {ORDERS, "id\tprice\n1\t1,234\n",
         "(price): \"1,234\" is not a valid double: it is ambiguous"},
        {ORDERS, "id;price\n1.000;2\n", "decimals or thousands"},
        {ORDERS, "id,price\n1,\"1,234\"\n", "thousands separators"},
        {ORDERS, "1\t\\N\t2\n", "line 1, column 2: \\N is ambiguous"},
        {ORDERS, ",id\n0,1\n", "index=False"},
        {ORDERS, "Top\n\nid\n1\nTop\n\nid\nx\n", "line 8, column 1"},
        {"name string", "nme\nal\nname\nbo\n", "there is no column \"nme\""},
        {ORDERS, " \n\n", "neither a header nor rows"},
        {ORDERS, "PK\3\4", "zip archive"},
        {ORDERS, "{\"id\":1}\n{\"id\": 1.5}", "line 2, column 8: id: \"1.5\" is not a valid long"},
        {ORDERS, "{\"id\":1,\"nam\":2}", "there is no column \"nam\""},
        {ORDERS, "{\"id\":1,\"ID\":2}", "given twice"},
        {ORDERS, "{\"name\":\"a\"}", "the required column \"id\" is missing"},
        {ORDERS, "{\"id\":1,\"name\":[]}", "an array is not a valid string"},
        {ORDERS, "{\"id\":1}\n{\"id\":12", "line 2, column 9: id: the JSON ends"},
        {ORDERS, "[{\"id\":1}", "the JSON ends"},
        {ORDERS, "[{\"id\":1},]", "expected a value"},
        {ORDERS, "[[1]]", "must be a JSON object"},
        {"s string/n int", "Bob, 3\ns,n\na,1\n", "line 2, column 2 (n)"},
        {"a string/b string", "x,y\n", "there is no column \"x\""},
        {"a string/b string", "a,b\n1,2\nB,A\n3,4\n", "line 3: \"B,A\" is ambiguous"},
        {"a string/b double", "x;1,5\n", "more than one separator"},
        {"d date", "d\n03/04/2026\n", "line 2, column 1 (d): \"03/04/2026\" is not a valid date"},
        {"m " MAP("'int'", "'int'"), "{\"m\":{\"1\":1,\"01\":2}}", "a key twice"},
        {"b binary", "b\n\\xAA\\x0012\n", "only some of its bytes"},
        {"l " LIST("'int'"), "l\n[1] 2\n", "line 2, column 1 (l): in the JSON"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        AUTO(schema_unref) struct schema *schema = schema_of(cases[i][0]);
        assert_error(!read_as(schema, slice_of(cases[i][1]), ROWS_CSV, &err), err, EINVAL,
                     cases[i][2]);
    }
}

static void a_bad_row_fails_the_feed_that_completes_it(void **state)
{
    (void)state;
    static const char *const lines[] = {"bad,row\n", "x,a,2\n", "4\n",         "4,\n",
                                        "4, a\n",    "1,a,b\n", "{\"id\":x}\n"};
    AUTO(schema_unref) struct schema *schema = schema_of(ORDERS);
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct error err;
        SCOPED(read_report_free) struct read_report report = {0};
        AUTO(text_reader_free)
        struct text_reader *reader =
            text_reader_new((struct read_request){schema, .options = &options, .report = &report});
        assert_error(text_reader_feed(reader, slice_of(lines[i]), &err) < 0, err, EINVAL, "line 1");
    }
}

static void unusual_but_clear_input_is_read(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"n int", "\n1\n\n2\n", "n\n\n1\n\n2\n"},
        {"s string", "s\na;b\n\n \nS\ns\n5\" disk\n", "s\na;b\n\n \n\"S\"\n\"5\"\" disk\"\n"},
        {"s string/n int", "bob,\nal,\nx,3\n", "s,n\nbob,\nal,\nx,3\n"},
        {"s string/n int", "s,n\n\"\",\"\"\n,\n", "s,n\n\"\",\n"},
        {"a int/A int", "A,a\n1,2\n", "a,A\n2,1\n"},
        {"s string/n int", "Sales, March\ns,n\na,1\n", "s,n\na,1\n"},
        {"s string/n int", "Bob, 3\nAl, 4\n", "s,n\nBob,3\nAl,4\n"},
        {"s string/n int", "Top,\n,\ns,n\nTop,\n,\na,1\nTop,\n", "s,n\nTop,\na,1\nTop,\n"},
        {"s string/n int", "s\tn\n\"\\N\"\t1\n", "s,n\n\\N,1\n"},
        {"n int", "Numbers\n\nn\n1\n", "n\n1\n"},
        {"t time", "1:30\xe2\x80\xafPM\n", "t\n13:30:00.000000\n"},
        {ORDERS, "id\n7\n", "id,name,price\n7,,\n"},
        {ORDERS, "id;price\n1;1.234\n2;2.5\n", "id,name,price\n1,,1.234\n2,,2.5\n"},
        {ORDERS, "id;price\n1;1.234\n2;0,5\n", "id,name,price\n1,,1234.0\n2,,0.5\n"},
        {ORDERS, "id;price\n1;0,5\n2;1.234\n", "id,name,price\n1,,0.5\n2,,1234.0\n"},
        {ORDERS, "id;price\n1;1,234\n", "id,name,price\n1,,1.234\n"},
        {ORDERS, "{\"id\":1,\"price\":-Infinity,\"name\":1.50}",
         "id,name,price\n1,1.50,-Infinity\n"},
        {"b binary", "b\n\\xAA\\x00\n\\xaa00\n", "b\naa00\naa00\n"},
        {ORDERS, "", "id,name,price\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(schema_unref) struct schema *schema = schema_of(cases[i][0]);
        assert_reads(schema, slice_of(cases[i][1]), cases[i][2]);
    }
}

static void missing_columns_get_their_defaults(void **state)
{
    (void)state;
    AUTO(schema_unref) struct schema *schema = schema_of("id int/tier string!");
    schema->root.fields[1].write_default = "\"basic\"";
    assert_reads(schema, SLICE("id\n1\n2\n"), "id,tier\n1,basic\n2,basic\n");
    assert_reads(schema, SLICE("{\"id\":1}{\"tier\":\"pro\"}"), "id,tier\n1,basic\n,pro\n");
}

static void what_is_rendered_reads_back(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"s string", "{'s':''}\n{'s':null}\n{'s':'s'}\n{'s':' '}\n{'s':'NULL'}\n{'s':'" BOM "s'}\n"
                     "{'s':'a\\rb\\r\\n\\\"'}\n{'s':'\\r'}\n{'s':null}\n"},
        {"a string/b string", "{'a':'a','b':'b'}\n{'a':'B','b':'a'}\n{'a':null,'b':null}\n"
                              "{'a':' x ','b':' y'}\n{'a':'sep=;','b':'\\t'}\n"},
        {"a,b string", "{'a,b':'a,b'}\n"},
        {"{a string/ b string", "{'{a':'{a',' b':' b'}\n"},
        {"[ int/x;y int", "{'[':1,'x;y':2}\n"},
        {BOM "a string/a string", "{'" BOM "a':'" BOM "a','a':'a'}\n"},
        {"sep=_ int", "{'sep=_':1}\n"},
        {"sep=; int", "{'sep=;':1}\n"},
        {"1 int/2 int", "{'1':1,'2':2}\n"},
        {"b binary", "{'b':''}\n{'b':null}\n{'b':'00ff'}\n"},
        {"p " POINT "/l " LIST(LIST("'float'")),
         "{'p':{'x':1,'y':'a,\\\"'},'l':[[0.1,'NaN',null],[],null]}\n{'p':null,'l':[]}\n"
         "{'p':{'x':null,'y':null},'l':null}\n"},
        {"a " MAP("'double'", "'date'") "/b " MAP("'boolean'", "'uuid'") "/c " MAP(POINT, "'int'"),
         "{'a':{'-0.0':'2026-01-05','NaN':null},'b':{'true':null},"
         "'c':{'{\\\"x\\\":1,\\\"y\\\":null}':2}}\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        AUTO(schema_unref) struct schema *schema = schema_of(cases[i][0]);
        AUTO(free) char *json = with_double_quotes(cases[i][1]);
        AUTO(free) char *csv = read_as(schema, slice_of(json), ROWS_CSV, &err);
        assert_ok(csv, err);
        options.replaces_rows = true;
        AUTO(free) char *back = read_as(schema, slice_of(csv), ROWS_JSONL, &err);
        options.replaces_rows = false;
        assert_ok(back, err);
        assert_string_equal(back, json);
    }
}

static void the_guard_marks_only_text(void **state)
{
    (void)state;
    struct error err;
    AUTO(schema_unref) struct schema *schema = schema_of("=s string/n int");
    AUTO(free)
    char *csv =
        read_as(schema, SLICE("=s,n\n=1+1,-1\n\"@a,b\",2\nok-,3\n"), ROWS_CSV_GUARDED, &err);
    assert_ok(csv, err);
    assert_string_equal(csv, "'=s,n\n'=1+1,-1\n\"'@a,b\",2\nok-,3\n");
}

/* The inferred columns, once the inputs have been read with them; or NULL. */
static char *infer(const char *first, const char *second, struct error *err)
{
    const char *texts[] = {first, second ? second : ""};
    AUTO(spool_unref) struct spool *one = spool_of(slice_of(texts[0]));
    AUTO(spool_unref) struct spool *two = spool_of(slice_of(texts[1]));
    SCOPED(read_report_free) struct read_report report = {0};
    AUTO(schema_unref)
    struct schema *schema = ingest_infer_schema(
        (struct ingest_input[]){{.spool = one}, {.spool = two}}, 2, &report, err);
    if (!schema)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        AUTO(free) char *rows = read_as(schema, slice_of(texts[i]), ROWS_CSV, err);
        assert_ok(rows, *err);
    }
    struct buffer columns = {0};
    for (size_t i = 0; i < schema->root.field_count; i++) {
        buffer_printf(&columns, "%s%s ", i ? "/" : "", schema->root.fields[i].name);
        type_write_text(&columns, &schema->root.fields[i].type);
    }
    return buffer_take(&columns);
}

static void inference_keeps_every_value(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"a long/b double/c boolean/d string", "a,b,c,d\n1,1,TRUE,\n-2,2.5,false,\n,NaN,,\n"},
        {"a string/b string/c string/d string", "a,b,c,d\n1,+49301,Nan,1\n007,1,inf,true\n"},
        {"a decimal(38, 0)/b decimal(38, 1)/c double/d string",
         "a,b,c,d\n9223372036854775808,9007199254740993,0.30000000000000004,1e999\n1,0.5,1e-9,1\n"},
        {"a date/b timestamp/c timestamptz/d time",
         "a,b,c,d\n2026-01-05,2026-01-05,2026-01-05T10:00Z,10:00:00\n,2026-01-05 10:00,,\n"},
        {"a string/b string/c string/d string",
         "a,b,c,d\n03/04/2026,2026-01-05T10:00Z,2026-01-05T10:00:00.123456789,3:45\n"
         ",2026-01-05 10:00,,\n"},
        {"name string/price, EUR double", "Prices;\n;\nname;price, EUR\na;1,5\nb;1.234,5\n"},
        {"id long/name string", "Sales, March, 2026\n\nid, name\n1, a\n"},
        {"id long/name string", "Sales, March\n\nid,name\n1,a\n"},
        {"name string/age long", "name, age\nbob,\nal,3\n"},
        {"name string/city string", "name, city\nbob, Paris\nal, Rome\n"},
        {"Name string", "#TYPE Selected.System.IO.FileInfo\r\n\"Name\"\r\n\"a\"\r\n"},
        {"id long/name string", "Sales; all regions\nid,name\n1,a\n"},
        {"name string", "name\nalice\nbob\n"},
        {"column1 long/a string", ",a,\n0,x,\n"},
        {"land string/2024 long/2025 long", "land,2024,2025\nfr,1,2\n"},
        {"a long/a_2 long", "a,a\n1,2\n"},
        {"a string", "{\"a\":1}\n{\"a\":[]}"},
        {"[id] long", "[id]\n1\n"},
        {"id double/a string/B long", "id,a\n1,x\n", "B\tID\n1\t2.5\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        AUTO(free) char *columns = infer(cases[i][1], cases[i][2], &err);
        assert_ok(columns, err);
        assert_string_equal(columns, cases[i][0]);
    }
}

static void inference_nests_for_json(void **state)
{
    (void)state;
    struct error err;
    AUTO(free)
    char *json =
        with_double_quotes("{'n':'1','m':1,'e':{},'l':[],'p':{'x':null},'d':'2026-01-05'}\n"
                           "{'m':'a','p':{'x':[1,2.5]}}");
    AUTO(free) char *columns = infer(json, NULL, &err);
    assert_ok(columns, err);
    assert_string_equal(columns, "n string/m string/e map<string, string>/l list<string>/"
                                 "p struct<x: list<double>>/d date");
}

static void inference_refuses_what_it_cannot_know(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"4,eu\n5,us\n", "line 1, column 1: \"4\" looks like a value"},
        {"id,name\n", "no rows"},
        {"Who,,What,\nid,name,price,day\n1,a,2,\n", "headings above it"},
        {"```json\n{\"id\":1}\n```\n", "line 1: \"```json\" is a code fence"},
        {"tags\nred\na|b\nc|d\n", "line 1: \"tags\" is ambiguous"},
        {"name\nDoe, Jane\nRoe, Al\n", "line 1: \"name\" is ambiguous"},
        {"user agent\nX (a; b)\nY (c; d)\n", "line 1: \"user agent\" is ambiguous"},
        {"Sales, March\nid,name\n1,a\n", "may be a title or the header"},
        {"Sales; March\nid;name\n1;a\n", "may be a title or the header"},
        {"name,\nAl,\nBo,late\nCy,away\n", "may be a title or the header"},
        {"Report,Orders,\n,,\nid,name,n\n1,a,2\n", "headings above it"},
        {"{}", "no columns"},
        {"a,b\n1,2\n3\n", "line 3"},
    };
    struct error err;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_error(!infer(cases[i][0], NULL, &err), err, EINVAL, cases[i][1]);
    assert_error(ingest_check_start(&(struct ingest_input){0}, SLICE("4,eu\n"), &err) < 0, err,
                 EINVAL, "needs a header");
    assert_ok(ingest_check_start(&(struct ingest_input){0}, SLICE("Title\nid,name\n1,\"a"), &err) ==
                  0,
              err);
}

static char *repeated(const char *start, const char *piece, size_t count)
{
    struct buffer text = {0};
    buffer_add_text(&text, start);
    for (size_t i = 0; i < count; i++)
        buffer_add_text(&text, piece);
    return buffer_take(&text);
}

static void limits_are_kept(void **state)
{
    (void)state;
    struct error err;
    AUTO(schema_unref) struct schema *schema = schema_of("s string/l " LIST("'fixed[30000]'"));
    AUTO(free) char *open_quote = repeated("s\n\"", "0123456789abcdef", LIMIT_LINE_BYTES / 14);
    AUTO(free) char *wide = repeated("s\n", ",", LIMIT_COLUMNS);
    AUTO(free) char *nulls = repeated("{\"l\":[", "null,", 10000);
    const char *const inputs[] = {open_quote, wide, nulls};
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        assert_error(!read_in_pieces(schema, slice_of(inputs[i]), 4096, ROWS_CSV, &err), err, EFBIG,
                     "limit");
    AUTO(free) char *deep = repeated("{\"a\":", "[", 1000);
    assert_error(!infer(deep, NULL, &err), err, EFBIG, "limit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_as_people_save_them_give_the_clean_rows),
        cmocka_unit_test(utf16_and_gzip_are_decoded),
        cmocka_unit_test(bad_input_is_refused_with_its_place_and_cause),
        cmocka_unit_test(a_bad_row_fails_the_feed_that_completes_it),
        cmocka_unit_test(unusual_but_clear_input_is_read),
        cmocka_unit_test(missing_columns_get_their_defaults),
        cmocka_unit_test(what_is_rendered_reads_back),
        cmocka_unit_test(the_guard_marks_only_text),
        cmocka_unit_test(inference_keeps_every_value),
        cmocka_unit_test(inference_nests_for_json),
        cmocka_unit_test(inference_refuses_what_it_cannot_know),
        cmocka_unit_test(limits_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
