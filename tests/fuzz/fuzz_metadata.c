/* Table metadata: what is accepted must be written, read again and edited without loss. */
#include "model/edit.h"
#include "model/extensions.h"
#include "tests/fuzz/fuzz.h"

static void check_round_trip(const struct metadata *metadata, const struct metadata *earlier)
{
    SCOPED(buffer_free) struct buffer first = {0}, second = {0};
    struct error err;
    metadata_write(&first, metadata);
    AUTO(metadata_unref)
    const struct metadata *again = metadata_parse_after(buffer_slice(&first), earlier, &err);
    if (!again)
        abort();
    metadata_write(&second, again);
    if (!slice_equal(buffer_slice(&first), buffer_slice(&second)))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    AUTO(metadata_unref)
    const struct metadata *metadata =
        metadata_parse_after((struct slice){(const char *)data, size}, NULL, &err);
    if (!metadata)
        return 0;
    check_round_trip(metadata, NULL);

    AUTO(edit_free) struct edit *edit = edit_begin(metadata);
    for (size_t i = 0; i < metadata->snapshots.count; i++) {
        const struct snapshot *snapshot = metadata->snapshots.items[i];
        json_free(snapshot_to_json(snapshot));
        json_free(declared_partitions_of(metadata, snapshot));
        json_free(indexes_of_version(metadata, indexes_version_of(metadata, snapshot)));
    }
    if (metadata->snapshots.count) {
        snapshot_id first = metadata->snapshots.items[0]->id;
        if (edit_remove_snapshots(edit, &first, 1, &err) < 0)
            edit_set_ref(edit, &(struct ref){.name = MAIN_BRANCH, .snapshot = first}, &err);
    }
    edit_set_schema(edit, metadata->schemas.items[0], &err);
    edit_set_spec(edit, metadata->specs.items[0], &err);
    json_free(edit_to_request(edit, edit_base(edit)));
    AUTO(metadata_unref) const struct metadata *next = edit_finish(edit, "v1.metadata.json", NULL);
    check_round_trip(next, metadata);
    return 0;
}
