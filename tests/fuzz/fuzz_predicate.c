/* Predicates: parsed, then tested on a row, on a file and on a zone. */
#include "scan/predicate.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/support/sample_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct metadata *metadata;
    if (!metadata)
        metadata = sample_metadata();
    struct error err;
    AUTO(predicate_free)
    struct predicate *predicate = predicate_parse_for((struct slice){(const char *)data, size},
                                                      metadata->schema, metadata, &err);
    if (!predicate)
        return 0;

    SCOPED(column_free) struct column batch = {0};
    column_init(&batch, &metadata->schema->root);
    for (size_t i = 0; i < batch.child_count; i++)
        if (batch.children[i].type->kind == TYPE_STRING)
            column_append_value(&batch.children[i], &(struct value){.bytes = SLICE("añb%ab_aab")});
        else
            column_append_nulls(&batch.children[i], 1);
    column_end_nested(&batch);
    bool matches;
    predicate_test(predicate, &batch, &matches);

    const struct spec *spec = metadata_spec(metadata, SAMPLE_WIDE_SPEC);
    AUTO(free) struct value *zeros = mem_zalloc(spec->field_count, sizeof(*zeros));
    predicate_test_file(predicate, &(struct data_file){.partition = zeros, .record_count = 1},
                        spec);
    predicate_may_match(predicate, &(struct zone){0});
    return 0;
}
