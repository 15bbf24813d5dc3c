/* Avro files as manifests and as manifest lists. What parses must be written and parse again. */
#include "format/manifest/manifest.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/support/sample_table.h"

static void rewrite_list(const struct manifest_list *list)
{
    SCOPED(buffer_free) struct buffer bytes = {0};
    struct error err;
    if (manifest_list_write(&bytes, list->manifests, list->count, 1, NO_SNAPSHOT, 1, 0, &err) < 0)
        return;
    AUTO(manifest_list_unref)
    const struct manifest_list *again = manifest_list_parse(buffer_slice(&bytes), &err);
    if (!again || again->count != list->count)
        abort();
}

static void rewrite_manifest(const struct manifest *manifest, const struct metadata *metadata)
{
    SCOPED(file_list_free) struct file_list entries = {0};
    SCOPED(buffer_free) struct buffer bytes = {0};
    SCOPED(arena_free) struct arena arena = {0};
    struct manifest_file listed = {0};
    struct error err;
    for (size_t i = 0; i < manifest->count; i++)
        VECTOR_PUSH(&entries, &manifest->entries[i]);
    if (manifest_write_as(3, &bytes, metadata->schema, metadata_spec(metadata, manifest->spec_id),
                          &entries, &listed, &arena, &err) < 0)
        return;
    AUTO(manifest_unref)
    const struct manifest *again =
        manifest_parse(buffer_slice(&bytes), &listed, metadata, WITH_METRICS, &err);
    if (!again || again->count != manifest->count)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct metadata *metadata;
    if (!metadata)
        metadata = sample_metadata();
    const struct slice bytes = {(const char *)data, size};
    struct error err;

    AUTO(manifest_list_unref) const struct manifest_list *list = manifest_list_parse(bytes, &err);
    if (list)
        rewrite_list(list);
    const struct manifest_file listed = {.spec_id = SPEC_FROM_HEADER};
    for (enum manifest_detail detail = WITHOUT_METRICS; detail <= WITH_METRICS; detail++) {
        AUTO(manifest_unref)
        const struct manifest *manifest = manifest_parse(bytes, &listed, metadata, detail, &err);
        if (manifest)
            rewrite_manifest(manifest, metadata);
    }
    return 0;
}
