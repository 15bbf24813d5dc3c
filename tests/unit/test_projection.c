/* Projections, the casts and defaults behind them, and name mappings. */
#include "model/name_mapping.h"
#include "model/projection.h"
#include "tests/unit/support/batches.h"

/* `expected` is the rows, or else words of the error, which must have `code`. */
static void check(const struct schema *source, const struct schema *target,
                  enum projection_match match, const struct constant *constant, const char *lines,
                  int code, const char *expected)
{
    struct error err;
    SCOPED(column_free) struct column out;
    column_init(&out, &target->root);
    AUTO(projection_free)
    struct projection *projection =
        projection_new(&source->root, &target->root, match, constant, constant ? 1 : 0, &err);
    for (int round = 0; round < 2; round++) {
        SCOPED(column_free) struct column in = batch_from_lines(source, lines);
        bool failed = !projection || projection_apply(projection, &in, 100, &out, &err);
        if (code) {
            assert_error(failed, err, code, expected);
        } else {
            assert_ok(!failed, err);
            assert_batch_is(&out, expected);
        }
    }
}

static void check_outlines(const char *from, const char *to, enum projection_match match,
                           const char *lines, int code, const char *expected)
{
    AUTO(schema_unref) struct schema *source = schema_from_outline(from);
    AUTO(schema_unref) struct schema *target = schema_from_outline(to);
    check(source, target, match, NULL, lines, code, expected);
}

/* `expected` is NULL where the value is refused. */
struct cast_case {
    const char *from, *value, *to, *expected;
};

static void check_casts(enum projection_match match, const struct cast_case *cases, size_t count)
{
    for (const struct cast_case *c = cases; c < cases + count; c++) {
        AUTO(free) char *from = mem_printf("a:%s", c->from), *to = mem_printf("a:%s", c->to);
        AUTO(free) char *lines = mem_printf("{}\n{'a':%s}", c->value);
        AUTO(free) char *rows = mem_printf("{'a':null} {'a':%s}", c->expected ? c->expected : "");
        int code = match == MATCH_BY_ID ? EIO : EINVAL;
        check_outlines(from, to, match, lines, c->expected ? 0 : code,
                       c->expected ? rows : "column a: ");
    }
}

#define UUID_HEX "'f79c3e09677c4bbda4793f349cb785e7'"
#define UUID_TEXT "'f79c3e09-677c-4bbd-a479-3f349cb785e7'"

static void stored_types_promote(void **state)
{
    (void)state;
    static const struct cast_case cases[] = {
        {"int", "-7", "long", "-7"},
        {"float", "0.1", "double", "0.10000000149011612"},
        {"decimal(4,2)", "'-1.50'", "decimal(30,2)", "'-1.50'"},
        {"date", "'1969-12-31'", "timestamp", "'1969-12-31T00:00:00.000000'"},
        {"date", "'1970-01-02'", "timestamp_ns", "'1970-01-02T00:00:00.000000000'"},
        {"timestamp", "'2026-01-05T10:00:00'", "timestamptz", "'2026-01-05T10:00:00.000000+00:00'"},
        {"fixed[16]", UUID_HEX, "uuid", UUID_TEXT},
        {"binary", "'6869'", "string", "'hi'"},
        {"int", "1", "date", "'1970-01-02'"},
        {"int", "1", "unknown", "null"},
        {"unknown", "null", "list<int>", "null"},
        {"date", "'9999-01-01'", "timestamp_ns", NULL},
        {"long", "1", "int", "1"},
        {"long", "2147483648", "int", NULL},
        {"decimal(9,2)", "'100.00'", "decimal(4,2)", NULL},
        {"int", "1", "float", NULL},
        {"decimal(4,2)", "'1.50'", "decimal(9,3)", "'1.500'"},
        {"string", "'1'", "long", NULL},
        {"list<int>", "[1]", "int", NULL},
    };
    check_casts(MATCH_BY_ID, cases, COUNT_OF(cases));
    check_outlines("a:int", "a:tensor", MATCH_BY_ID, "{}", ENOTSUP, "column a: tensor");
}

static void input_is_converted_only_where_nothing_is_lost(void **state)
{
    (void)state;
    static const struct cast_case cases[] = {
        {"long", "-2147483648", "int", "-2147483648"},
        {"long", "2147483648", "int", NULL},
        {"long", "9007199254740993", "double", NULL},
        {"long", "9223372036854775807", "double", NULL},
        {"int", "16777217", "float", NULL},
        {"int", "3", "decimal(3,2)", "'3.00'"},
        {"int", "10", "decimal(3,2)", NULL},
        {"double", "3.0", "int", "3"},
        {"double", "3.5", "long", NULL},
        {"double", "'NaN'", "long", NULL},
        {"double", "9223372036854775808", "long", NULL},
        {"double", "0.1", "float", "0.1"},
        {"double", "'-Infinity'", "float", "'-Infinity'"},
        {"double", "0.123456789012", "float", NULL},
        {"double", "1e300", "float", NULL},
        {"double", "14.2", "decimal(9,2)", "'14.20'"},
        {"double", "14.205", "decimal(9,2)", NULL},
        {"decimal(9,3)", "'1.250'", "decimal(4,2)", "'1.25'"},
        {"decimal(9,3)", "'1.255'", "decimal(9,2)", NULL},
        {"decimal(9,2)", "'100.00'", "decimal(4,2)", NULL},
        {"decimal(38,0)", "'99999999999999999999999999999999999999'", "decimal(38,9)", NULL},
        {"decimal(9,2)", "'7.00'", "long", "7"},
        {"decimal(9,2)", "'0.10'", "double", "0.1"},
        {"decimal(38,20)", "'0.10000000000000000001'", "double", NULL},
        {"timestamp_ns", "'1969-12-31T23:59:59.999999000'", "timestamp",
         "'1969-12-31T23:59:59.999999'"},
        {"timestamp_ns", "'2026-01-05T10:00:00.000000001'", "timestamp", NULL},
        {"timestamp", "'2026-01-05T00:00:00'", "date", "'2026-01-05'"},
        {"timestamp", "'2026-01-05T10:00:00'", "date", NULL},
        {"string", UUID_TEXT, "uuid", UUID_TEXT},
        {"string", "'nonsense'", "uuid", NULL},
        {"string", "'hi'", "binary", "'6869'"},
        {"uuid", UUID_TEXT, "string", UUID_TEXT},
        {"binary", "'0102'", "fixed[2]", "'0102'"},
        {"binary", "'01'", "fixed[2]", NULL},
        {"binary", "'68ff'", "string", NULL},
        {"long", "1", "timestamp", NULL},
        {"long", "1", "string", NULL},
        {"boolean", "true", "int", NULL},
    };
    check_casts(MATCH_BY_NAME, cases, COUNT_OF(cases));
    check_outlines("a:binary", "a:string", MATCH_BY_NAME, "{'a':'c3'}\n{'a':'a4'}", EINVAL,
                   "row 101, column a: \"\\xc3\" is not UTF-8");
}

static void a_column_with_no_value_may_have_any_type(void **state)
{
    (void)state;
    const char *from = "a:int s:double l:list<int>", *to = "a:date s:struct<x:int!> l:list<string>";
    check_outlines(from, to, MATCH_BY_NAME, "{'l':[]}\n{'l':[null]}", 0,
                   "{'a':null,'s':null,'l':[]} {'a':null,'s':null,'l':[null]}");
    check_outlines(from, to, MATCH_BY_NAME, "{}\n{'l':[null,1]}", EINVAL,
                   "row 102, column l.element: the file has the type int");
    check_outlines("a:int", "a:date!", MATCH_BY_NAME, "{}", EINVAL, "a required value is null");
}

static void a_list_of_keys_and_values_is_a_map(void **state)
{
    (void)state;
    const char *from = "m:list<struct<key:string value:int>>", *to = "m:map<string!,long>";
    check_outlines(from, to, MATCH_BY_NAME,
                   "{'m':[{'key':'a','value':1},{'key':'b'}]}\n{}\n{'m':[]}", 0,
                   "{'m':{'a':1,'b':null}} {'m':null} {'m':{}}");
    check_outlines(from, to, MATCH_BY_NAME, "{}\n{'m':[null]}", EINVAL,
                   "row 102, column m.key: a required value is null");
    check_outlines("m:list<struct<value:string key:int>>", to, MATCH_BY_NAME, "{'m':[]}", EINVAL,
                   "the file has the type list");
}

static void names_pair_up_loosely_but_never_ambiguously(void **state)
{
    (void)state;
    check_outlines("B:int a:int", "a:long b:int c:int", MATCH_BY_NAME, "{'a':1,'B':2}", 0,
                   "{'a':1,'b':2,'c':null}");
    check_outlines("a:int A:int", "A:int a:int", MATCH_BY_NAME, "{'a':1,'A':2}", 0,
                   "{'A':2,'a':1}");
    check_outlines("a:int A:int", "a:int", MATCH_BY_NAME, "{}", EINVAL, "both mean");
    check_outlines("s:struct<x:int>", "s:struct<y:int>", MATCH_BY_NAME, "{}", EINVAL,
                   "column s: there is no column \"x\"");
    check_outlines("a:int", "a:int b:int!", MATCH_BY_NAME, "{}", EINVAL,
                   "column b: it is required");
}

static void errors_name_the_row_of_a_nested_value(void **state)
{
    (void)state;
    const char *from = "l:list<struct<x:long>>", *to = "l:list<struct<x:int!>>";
    check_outlines(from, to, MATCH_BY_NAME, "{'l':[null,{'x':1}]}\n{}", 0,
                   "{'l':[null,{'x':1}]} {'l':null}");
    check_outlines(from, to, MATCH_BY_NAME, "{'l':[null,{'x':1}]}\n{'l':[]}\n{'l':[{}]}", EINVAL,
                   "row 103, column l.element.x: a required value is null");
}

static void missing_fields_get_constants_defaults_or_null(void **state)
{
    (void)state;
    AUTO(schema_unref) struct schema *source = schema_from_outline("old:int s:struct<x:int>");
    AUTO(schema_unref)
    struct schema *target = schema_from_outline(
        "new:int s:struct<x:int y:int!> m:map<string!,list<int>> t:struct<u:int v:int>");
    struct field *fields = target->root.fields;
    source->root.fields[1].type.fields[0].id = fields[1].type.fields[0].id;
    fields[1].type.fields[1].initial_default = "7";
    fields[2].initial_default = "{\"keys\":[\"k\"],\"values\":[[1,null]]}";
    fields[3].initial_default = "{}";
    fields[3].type.fields[1].initial_default = "9";
    check(source, target, MATCH_BY_ID, NULL, "{'old':1,'s':{'x':2}}\n{}", 0,
          "{'new':1,'s':{'x':2,'y':7},'m':{'k':[1,null]},'t':{'u':null,'v':9}} "
          "{'new':null,'s':null,'m':{'k':[1,null]},'t':{'u':null,'v':9}}");

    fields[2].initial_default = fields[3].initial_default = NULL;
    struct constant zero = {fields[3].type.fields[0].id, {.integer = 0}};
    check(source, target, MATCH_BY_ID, &zero, "{}", 0,
          "{'new':null,'s':null,'m':null,'t':{'u':0,'v':9}}");

    AUTO(schema_unref) struct schema *input = schema_from_outline("s:struct<x:int>");
    fields[1].type.fields[1].write_default = "8";
    check(input, target, MATCH_BY_NAME, NULL, "{'s':{}}", 0,
          "{'new':null,'s':{'x':null,'y':8},'m':null,'t':null}");
}

static void unchanged_columns_are_not_copied(void **state)
{
    (void)state;
    struct error err;
    AUTO(schema_unref) struct schema *source = schema_from_outline("a:string dropped:int");
    AUTO(schema_unref) struct schema *target = schema_from_outline("renamed:string");
    SCOPED(column_free) struct column in = batch_from_lines(source, "{'a':'x'}");
    SCOPED(column_free) struct column out;
    column_init(&out, &target->root);
    const char *values = in.children[0].values.data;
    AUTO(projection_free)
    struct projection *projection =
        projection_new(&source->root, &target->root, MATCH_BY_ID, NULL, 0, &err);
    assert_ok(projection && projection_apply(projection, &in, 0, &out, &err) == 0, err);
    assert_ptr_equal(out.children[0].values.data, values);
    assert_true(projection_wanted(projection)[0] && !projection_wanted(projection)[1]);
}

static void a_mapped_name_stays_with_its_first_field(void **state)
{
    (void)state;
    AUTO(schema_unref) struct schema *before = schema_from_outline("a:int gone:int l:list<int>");
    AUTO(schema_unref) struct schema *after = schema_from_outline("b:int a:int l:list<int>");
    after->root.fields[1].id = 5;
    AUTO(json_free) struct json *first = name_mapping_update(NULL, before);
    AUTO(json_free) struct json *second = name_mapping_update(first, after);
    AUTO(json_free)
    struct json *expected = json_from_quotes(
        "[{'field-id':1,'names':['a','b']},{'field-id':2,'names':['gone']},"
        "{'field-id':3,'names':['l'],'fields':[{'field-id':4,'names':['element']}]},"
        "{'field-id':5,'names':[]}]");
    assert_true(json_equal(second, expected));

    AUTO(schema_unref) struct schema *file = schema_from_outline("l:list<int> other:int a:int");
    name_mapping_apply(second, &file->root);
    assert_int_equal(file->root.fields[0].id, 3);
    assert_int_equal(file->root.fields[0].type.fields[0].id, 4);
    assert_int_equal(file->root.fields[1].id, NO_FIELD_ID);
    assert_int_equal(file->root.fields[2].id, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stored_types_promote),
        cmocka_unit_test(input_is_converted_only_where_nothing_is_lost),
        cmocka_unit_test(a_column_with_no_value_may_have_any_type),
        cmocka_unit_test(a_list_of_keys_and_values_is_a_map),
        cmocka_unit_test(names_pair_up_loosely_but_never_ambiguously),
        cmocka_unit_test(errors_name_the_row_of_a_nested_value),
        cmocka_unit_test(missing_fields_get_constants_defaults_or_null),
        cmocka_unit_test(unchanged_columns_are_not_copied),
        cmocka_unit_test(a_mapped_name_stays_with_its_first_field),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
