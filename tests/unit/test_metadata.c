/* Reading and writing table metadata. */
#include "base/compress.h"
#include "model/extensions.h"
#include "tests/unit/support/edits.h"

#define PICK(seed, array) ((array)[next_random(seed) % COUNT_OF(array)])

static bool one_in(uint64_t *seed, uint64_t odds)
{
    return next_random(seed) % odds == 0;
}

static const char *random_text(uint64_t *seed)
{
    static const char *const texts[] = {
        "", "plain", "a\"b\\c/", "line\nbreak\t\x01", "né 日本 😀", "nul\xc0\x80inside", "{[,:]}"};
    return PICK(seed, texts);
}

static struct json *random_value(uint64_t *seed, int depth)
{
    static const char *const numbers[] = {"0",    "-1",    "3055729675574597004",
                                          "1.50", "1e400", "123456789012345678901234567890"};
    uint64_t kind = next_random(seed) % (depth < 3 ? 6 : 4);
    if (kind < 4)
        return kind == 0   ? json_new_null()
               : kind == 1 ? json_new_bool(one_in(seed, 2))
               : kind == 2 ? json_new_number(PICK(seed, numbers))
                           : json_new_string(random_text(seed));
    struct json *container = kind == 4 ? json_new_array() : json_new_object();
    while (!one_in(seed, 3)) {
        struct json *value = random_value(seed, depth + 1);
        if (kind == 4)
            json_push(container, value);
        else
            json_set(container, random_text(seed), value);
    }
    return container;
}

static struct json *with_unknown_keys(uint64_t *seed, struct json *object)
{
    while (one_in(seed, 3)) {
        AUTO(free) char *key = mem_printf("x-%s", random_text(seed));
        json_set(object, key, random_value(seed, 0));
    }
    return object;
}

static struct json *random_schema(uint64_t *seed, int id)
{
    static const char *const types[] = {
        "'long'",
        "'decimal(38,10)'",
        "'fixed[7]'",
        "'timestamptz_ns'",
        "'variant'",
        "'geometry(srid:4326)'",
        "{'type':'list','element-id':3,'element-required':false,'element':'uuid'}",
        "{'type':'map','key-id':3,'key':'int','value-id':4,'value-required':true,'value':'date'}",
        "{'type':'struct','fields':[{'id':3,'name':'n','required':true,'type':'int','doc':'d'}]}",
    };
    AUTO(free)
    char *text = mem_printf("{'type':'struct','schema-id':%d,'fields':["
                            "{'id':1,'name':'id','required':true,'type':'int','initial-default':7},"
                            "{'id':2,'name':'v','required':false,'type':%s,'x-lineage':[1]}]}",
                            id, PICK(seed, types));
    return with_unknown_keys(seed, quoted_json(text));
}

static struct json *random_spec_fields(uint64_t *seed)
{
    static const char *const transforms[] = {"identity", "bucket[16]", "truncate[4]", "void",
                                             "zorder"};
    AUTO(free)
    char *text = mem_printf("[{'source-id':1,'field-id':1000,'name':'p','transform':'%s'}]",
                            PICK(seed, transforms));
    return quoted_json(one_in(seed, 3) ? "[]" : text);
}

static void add_schemas_and_specs(uint64_t *seed, struct json *root, int version)
{
    if (version == 1) {
        json_set(root, "schema", random_schema(seed, 0));
        json_set(root, "partition-spec", random_spec_fields(seed));
        if (one_in(seed, 2))
            return;
    }
    struct json *schemas = json_set(root, "schemas", json_new_array());
    struct json *specs = json_set(root, "partition-specs", json_new_array());
    int count = 1 + (int)(next_random(seed) % 3);
    for (int id = 0; id < count; id++) {
        json_push(schemas, random_schema(seed, id));
        struct json *spec = json_push(specs, with_unknown_keys(seed, json_new_object()));
        json_set_int(spec, "spec-id", id);
        json_set(spec, "fields", random_spec_fields(seed));
    }
    json_set_int(root, "current-schema-id", (int64_t)(next_random(seed) % count));
    json_set_int(root, "default-spec-id", (int64_t)(next_random(seed) % count));
    json_set_int(root, "last-partition-id", 1000);
}

static struct json *random_snapshot(uint64_t *seed, int version, int index, snapshot_id id)
{
    struct json *snapshot = with_unknown_keys(seed, json_new_object());
    json_set(snapshot, "snapshot-id", snapshot_id_to_json(id));
    json_set_int(snapshot, "timestamp-ms", 1000 + index);
    if (version > 1)
        json_set_int(snapshot, "sequence-number", index + 1);
    if (version == 1 && one_in(seed, 2))
        json_set(snapshot, "manifests", quoted_json("['a.avro']"));
    else
        json_set_string(snapshot, "manifest-list", "s3://b/\"é\\/snap.avro");
    if (one_in(seed, 2))
        json_set_string(json_set(snapshot, "summary", json_new_object()), random_text(seed),
                        random_text(seed));
    return snapshot;
}

static struct json *random_ref(uint64_t *seed, const char *type, snapshot_id id)
{
    struct json *ref = with_unknown_keys(seed, json_new_object());
    json_set_string(ref, "type", type);
    json_set(ref, "snapshot-id", snapshot_id_to_json(id));
    if (one_in(seed, 2))
        json_set_int(ref, "max-ref-age-ms", INT64_MAX);
    return ref;
}

static void add_history(uint64_t *seed, struct json *root, int version)
{
    static const snapshot_id bases[] = {0, INT64_MIN, (snapshot_id)INT64_MAX - 3, UINT64_MAX - 9};
    struct json *snapshots = json_set(root, "snapshots", json_new_array());
    struct json *log = json_set(root, "snapshot-log", json_new_array());
    snapshot_id id = NO_SNAPSHOT;
    int count = (int)(next_random(seed) % 9);
    for (int i = 0; i < count; i++) {
        snapshot_id parent = id;
        id = PICK(seed, bases) + i;
        json_set(json_push(snapshots, random_snapshot(seed, version, i, id)), "parent-snapshot-id",
                 i ? snapshot_id_to_json(parent) : json_new_null());
        struct json *entry = json_push(log, with_unknown_keys(seed, json_new_object()));
        json_set(entry, "snapshot-id", snapshot_id_to_json(id));
        json_set_int(entry, "timestamp-ms", 1000 + i);
    }
    if (count || version < 3) /* which may not say -1 */
        json_set(root, "current-snapshot-id", snapshot_id_to_json(id));
    if (count && one_in(seed, 2)) {
        struct json *refs = json_set(root, "refs", json_new_object());
        json_set(refs, random_text(seed), random_ref(seed, "tag", id));
        json_set(refs, "main", random_ref(seed, "branch", id));
    }
}

static struct json *random_metadata(uint64_t *seed)
{
    int version = 1 + (int)(next_random(seed) % 3);
    struct json *root = with_unknown_keys(seed, json_new_object());
    if (one_in(seed, 2))
        add_history(seed, root, version);
    json_set_int(root, "format-version", version);
    json_set_string(root, "location", random_text(seed));
    json_set_int(root, "last-updated-ms", (int64_t)next_random(seed));
    json_set_int(root, "last-column-id", 4);
    if (version > 1 || one_in(seed, 2))
        json_set_string(root, "table-uuid", "9c12d441-03fe-4693-9a96-a0705ddf69c1");
    if (version > 1)
        json_set_int(root, "last-sequence-number", INT64_MAX - 1);
    add_schemas_and_specs(seed, root, version);
    if (one_in(seed, 2))
        json_set_string(json_set(root, "properties", json_new_object()), random_text(seed),
                        random_text(seed));
    if (one_in(seed, 2))
        json_set(root, "metadata-log",
                 quoted_json("[{'timestamp-ms':5,'metadata-file':'\\u00e9'}]"));
    return with_unknown_keys(seed, root);
}

static const struct metadata *parse_text(struct slice text, const struct metadata *earlier)
{
    struct error err;
    const struct metadata *metadata = metadata_parse_after(text, earlier, &err);
    assert_ok(metadata, err);
    return metadata;
}

static char *canonical(struct slice text)
{
    struct error err;
    AUTO(json_free) struct json *json = json_parse(text, &err);
    assert_ok(json, err);
    struct buffer out = {0};
    json_write(&out, json, JSON_SORTED);
    return buffer_take(&out);
}

static void every_shape_round_trips(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < 1500; round++) {
        uint64_t seed = round;
        AUTO(json_free) struct json *json = random_metadata(&seed);
        SCOPED(buffer_free) struct buffer text = {0}, stored = {0}, first = {0}, second = {0};
        struct error err;
        json_write(&text, json, (int)(next_random(&seed) % 4));
        assert_ok(codec_compress(one_in(&seed, 4) ? CODEC_GZIP : CODEC_NONE, CODEC_DEFAULT_LEVEL,
                                 buffer_slice(&text), &stored, &err) == 0,
                  err);

        AUTO(metadata_unref) const struct metadata *read = parse_text(buffer_slice(&stored), NULL);
        metadata_write(&first, read);
        AUTO(metadata_unref)
        const struct metadata *again = parse_text(buffer_slice(&first), round % 2 ? read : NULL);
        metadata_write(&second, again);
        assert_string_equal(buffer_text(&first), buffer_text(&second));

        AUTO(free) char *given = canonical(buffer_slice(&text));
        AUTO(free) char *written = canonical(buffer_slice(&first));
        assert_string_equal(given, written);
        for (size_t i = 0; i < read->snapshots.count; i++)
            assert_ptr_equal(metadata_snapshot(read, read->snapshots.items[i]->id),
                             read->snapshots.items[i]);
    }
}

#define SNAPSHOT(id, more) "{'snapshot-id':" #id ",'timestamp-ms':5,'manifest-list':'l'" more "}"

/* A valid table, with these members added or replaced. */
static const struct metadata *table_with(const char *members, struct error *err)
{
    AUTO(json_free)
    struct json *json =
        quoted_json("{'format-version':2,'table-uuid':'u','location':'/t','last-updated-ms':9,"
                    "'last-column-id':0,'current-schema-id':0,'default-spec-id':0,"
                    "'schemas':[{'type':'struct','schema-id':0,'fields':[]}],"
                    "'partition-specs':[{'spec-id':0,'fields':[]}]}");
    AUTO(free) char *object = mem_printf("{%s}", members);
    AUTO(json_free) struct json *more = quoted_json(object);
    JSON_EACH (member, more)
        json_set(json, json_key(member), json_copy(member));
    struct buffer text = {0};
    json_write(&text, json, JSON_COMPACT);
    return metadata_parse(&text, err);
}

static const struct metadata *valid_table_with(const char *members)
{
    struct error err;
    const struct metadata *metadata = table_with(members, &err);
    assert_ok(metadata, err);
    return metadata;
}

/* Each has something inside that looks like the start of a snapshot. `bad` has no time. */
static const struct metadata *long_history(int count, int bad, struct error *err)
{
    SCOPED(buffer_free) struct buffer members = {0};
    buffer_add_text(&members, "'snapshots':[");
    for (int id = 1; id <= count; id++)
        buffer_printf(&members,
                      "%s{'snapshot-id':%d,'time%s-ms':5,'manifest-list':'l','x':[%s,%s]}",
                      id > 1 ? "," : "", id, id == bad ? "" : "stamp",
                      SNAPSHOT(900001, ",'summary':{'a':'b','c':'d'}"), SNAPSHOT(900002, ""));
    buffer_add_char(&members, ']');
    return table_with(buffer_text(&members), err);
}

static void a_long_history_is_read_whole_and_checked(void **state)
{
    (void)state;
    enum { COUNT = 20000 };
    struct error err;
    AUTO(metadata_unref) const struct metadata *metadata = long_history(COUNT, 0, &err);
    assert_ok(metadata, err);
    assert_int_equal(metadata->snapshots.count, COUNT);
    for (int i = 0; i < COUNT; i++)
        assert_true(metadata->snapshots.items[i]->id == i + 1);
    assert_error(!long_history(COUNT, 19000, &err), err, EIO, "snapshot 19000 has no");
}

static void damage_is_named(void **state)
{
    (void)state;
    static const struct {
        const char *members, *words;
    } cases[] = {
        {"'format-version':'2'", "format-version"},
        {"'location':null", "location"},
        {"'table-uuid':null", "table-uuid"},
        {"'last-sequence-number':9223372036854775807", "out of range"},
        {"'current-schema-id':3", "current schema, 3,"},
        {"'default-spec-id':3", "partition spec, 3,"},
        {"'current-snapshot-id':3", "current snapshot, 3,"},
        {"'snapshots':{}", "\"snapshots\""},
        {"'snapshots':[{'snapshot-id':1,'timestamp-ms':1}]", "snapshot 1 has no \"manifest-list\""},
        {"'snapshots':[" SNAPSHOT(18446744073709551616, "") "]", "64 bits"},
        {"'snapshots':[" SNAPSHOT(1.0, "") "]", "64 bits"},
        {"'snapshots':[" SNAPSHOT(1, ",'summary':[]") "]", "summary"},
        {"'snapshots':[" SNAPSHOT(1, "") "," SNAPSHOT(1, "") "]", "two snapshots have the id 1"},
        {"'snapshots':[{'snapshot-id':1,'timestamp-ms':1,'manifest-list':'a\\u0000b'}]", "U+0000"},
        {"'refs':{'v':{'type':'tag','snapshot-id':4}}", "ref \"v\" names snapshot 4"},
        {"'snapshots':[" SNAPSHOT(1, "") "," SNAPSHOT(
             2, "") "],'current-snapshot-id':1,"
                    "'refs':{'main':{'type':'branch','snapshot-id':2}}",
         "main is at 2"},
        {"'snapshot-log':[{'snapshot-id':1}]", "timestamp-ms"},
    };
    struct error err;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_error(!table_with(cases[i].members, &err), err, EIO, cases[i].words);
    assert_error(!table_with("'format-version':4", &err), err, ENOTSUP, "format v4");
}

static void every_cut_is_refused(void **state)
{
    (void)state;
    AUTO(metadata_unref)
    const struct metadata *whole = valid_table_with("'snapshots':[" SNAPSHOT(1, "") "]");
    SCOPED(buffer_free) struct buffer text = {0};
    metadata_write(&text, whole);
    struct error err;
    for (size_t size = 0; size < text.size; size++) {
        AUTO(free) char *cut = mem_strndup(text.data, size);
        assert_error(!metadata_parse_after((struct slice){cut, size}, whole, &err), err, EIO,
                     "line 1");
    }
}

static void three_spellings_mean_no_current_snapshot(void **state)
{
    (void)state;
    static const char *const spellings[] = {"", "'current-snapshot-id':null",
                                            "'current-snapshot-id':-1"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        AUTO(metadata_unref) const struct metadata *metadata = valid_table_with(spellings[i]);
        assert_null(metadata->current);
        assert_int_equal(metadata->named_refs.count, 0);
    }
}

static void ids_have_one_spelling(void **state)
{
    (void)state;
    static const char *const good[] = {"0", "-9223372036854775808", "9876543210123456789",
                                       "18446744073709551615"};
    static const char *const bad[] = {
        "", "-", "-0", "01", "+1", "1 ", "1e3", "-9223372036854775809", "999999999999999999999"};
    snapshot_id id;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(snapshot_id_parse(slice_of(good[i]), &id));
        assert_string_equal(snapshot_id_text(id).text, good[i]);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(snapshot_id_parse(slice_of(bad[i]), &id));
}

static void snapshots_come_in_commit_order_and_times_follow_the_log(void **state)
{
    (void)state;
    AUTO(metadata_unref)
    const struct metadata *metadata = valid_table_with("'snapshots':[" SNAPSHOT(
        7,
        ",'sequence-number':3,'parent-snapshot-id':9,"
        "'summary':{'bergfs.replaced':'8','n':'12'}") "," SNAPSHOT(9,
                                                                   ",'sequence-number':"
                                                                   "1") "," SNAPSHOT(8,
                                                                                     ",'"
                                                                                     "se"
                                                                                     "qu"
                                                                                     "en"
                                                                                     "ce"
                                                                                     "-n"
                                                                                     "um"
                                                                                     "be"
                                                                                     "r'"
                                                                                     ":"
                                                                                     "2") "],"
                                                                                          "'snapsho"
                                                                                          "t-log':["
                                                                                          "{'"
                                                                                          "timestam"
                                                                                          "p-ms':"
                                                                                          "10,'"
                                                                                          "snapshot"
                                                                                          "-id':9},"
                                                                                          "{'"
                                                                                          "timestam"
                                                                                          "p-ms':"
                                                                                          "20,'"
                                                                                          "snapshot"
                                                                                          "-id':5},"
                                                                                          "{'"
                                                                                          "timestam"
                                                                                          "p-ms':"
                                                                                          "30,'"
                                                                                          "snapshot"
                                                                                          "-id':8},"
                                                                                          "{'"
                                                                                          "timestam"
                                                                                          "p-ms':"
                                                                                          "30,'"
                                                                                          "snapshot"
                                                                                          "-id':7}"
                                                                                          "]");
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(metadata->snapshots.items[i]->id, 9 - i);
    assert_int_equal(metadata->last_sequence_number, 3);
    assert_null(metadata_snapshot_at(metadata, 9));
    assert_int_equal(metadata_snapshot_at(metadata, 19)->id, 9);
    assert_null(metadata_snapshot_at(metadata, 29)); /* expired, so never its neighbour */
    const struct snapshot *last = metadata_snapshot_at(metadata, 30);
    assert_int_equal(last->id, 7);
    assert_int_equal(last->replaced_id, 8);
    int64_t number;
    assert_true(snapshot_summary_int(last, "n", &number) && number == 12);
    assert_false(snapshot_summary_int(last, "m", &number));
}

static void a_reload_shares_unchanged_snapshots(void **state)
{
    (void)state;
    AUTO(metadata_unref)
    const struct metadata *earlier = valid_table_with("'snapshots':[" SNAPSHOT(1, "") "," SNAPSHOT(
        2, "") "," SNAPSHOT(3, "") "," SNAPSHOT(4, "") "]");
    AUTO(metadata_unref)
    const struct metadata *later = valid_table_with(
        "'snapshots':[" SNAPSHOT(2, "") "," SNAPSHOT(3, "") "," SNAPSHOT(4, ",'schema-id':0") "]");
    SCOPED(buffer_free) struct buffer text = {0};
    metadata_write(&text, later);
    AUTO(metadata_unref) const struct metadata *shared = parse_text(buffer_slice(&text), earlier);
    assert_int_equal(shared->snapshots.count, 3);
    assert_ptr_equal(metadata_snapshot(shared, 3), metadata_snapshot(earlier, 3));
    assert_int_equal(metadata_snapshot(shared, 4)->schema_id, 0);
}

static void other_engines_inherit_indexes_and_partitions(void **state)
{
    (void)state;
    AUTO(metadata_unref)
    const struct metadata *metadata = valid_table_with(
        "'properties':{'bergfs.indexes.1':'[1]','bergfs.indexes.2':'[2]'},'snapshots':"
        "[" SNAPSHOT(1, ",'parent-snapshot-id':1") "," SNAPSHOT(
            2, ",'parent-snapshot-id':1,'summary':{'bergfs.indexes-id':'1','bergfs.partitions':"
               "'[0]'}") "," SNAPSHOT(3, ",'parent-snapshot-id':2,'summary':{'operation':'"
                                         "append'}") "]");
    assert_int_equal(indexes_last_version(metadata), 2);
    assert_int_equal(indexes_version_of(metadata, metadata_snapshot(metadata, 1)), 0);
    assert_int_equal(indexes_version_of(metadata, metadata_snapshot(metadata, 3)), 1);
    AUTO(json_free)
    struct json *partitions = declared_partitions_of(metadata, metadata_snapshot(metadata, 3));
    assert_int_equal(json_count(partitions), 1);
    assert_null(indexes_of_version(metadata, 3));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_shape_round_trips),
        cmocka_unit_test(a_long_history_is_read_whole_and_checked),
        cmocka_unit_test(damage_is_named),
        cmocka_unit_test(every_cut_is_refused),
        cmocka_unit_test(three_spellings_mean_no_current_snapshot),
        cmocka_unit_test(ids_have_one_spelling),
        cmocka_unit_test(snapshots_come_in_commit_order_and_times_follow_the_log),
        cmocka_unit_test(a_reload_shares_unchanged_snapshots),
        cmocka_unit_test(other_engines_inherit_indexes_and_partitions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
