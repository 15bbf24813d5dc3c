#include "write/row_versions.h"

#include "model/lineage.h"
#include "write/many_files.h"

/* Rows with consecutive ids that one commit last changed. */
struct version_run {
    int64_t first_id, last_id, sequence_number;
};

static int add_rows(void *context, const struct column *batch, struct error *err)
{
    (void)err;
    struct row_versions *versions = context;
    const struct column *ids = &batch->children[0], *numbers = &batch->children[1];
    for (size_t row = 0; row < batch->length; row++) {
        if (column_is_null(ids, row) || column_is_null(numbers, row))
            continue;
        int64_t id = COLUMN_VALUES(ids, int64_t)[row],
                number = COLUMN_VALUES(numbers, int64_t)[row];
        struct version_run *last =
            versions->runs.count ? &versions->runs.items[versions->runs.count - 1] : NULL;
        if (last && last->last_id < id && last->last_id == id - 1 &&
            last->sequence_number == number)
            last->last_id = id;
        else
            VECTOR_PUSH(&versions->runs, (struct version_run){id, id, number});
    }
    return 0;
}

static int compare_runs(const void *left, const void *right)
{
    const struct version_run *a = left, *b = right;
    return (a->first_id > b->first_id) - (a->first_id < b->first_id);
}

int row_versions_read(struct row_versions *versions, const struct plan *plan,
                      const struct file_list *files, struct error *err)
{
    AUTO(schema_unref) struct schema *nothing = schema_new(NULL);
    AUTO(schema_unref) struct schema *lineage = schema_with_lineage(nothing);
    AUTO(scan_free) struct scan *scan = scan_new(plan, (struct scan_request){.columns = lineage});
    if (scan_files(plan, scan, files, (struct batch_sink){add_rows, versions}, err) < 0)
        return -1;
    if (versions->runs.count)
        qsort(versions->runs.items, versions->runs.count, sizeof *versions->runs.items,
              compare_runs);
    return 0;
}

void row_versions_free(struct row_versions *versions)
{
    free(versions->runs.items);
}

static int compare_id_with_run(const void *key, const void *item)
{
    const struct version_run *run = item;
    int64_t id = *(const int64_t *)key;
    return (id > run->last_id) - (id < run->first_id);
}

int row_versions_mark_changes(void *context, struct column *batch, struct error *err)
{
    (void)err;
    const struct row_versions *versions = context;
    struct column *ids = (struct column *)column_find_id(batch, ROW_ID_FIELD);
    struct column *numbers = (struct column *)column_find_id(batch, LAST_UPDATED_FIELD);
    SCOPED(column_free) struct column marked;
    SCOPED(column_free) struct column kept_ids;
    column_init(&kept_ids, ids->type);
    column_init(&marked, numbers->type);
    for (size_t row = 0; row < batch->length; row++) {
        struct value number = column_get(numbers, row);
        const struct version_run *run =
            versions->runs.count && !column_is_null(ids, row)
                ? bsearch(COLUMN_VALUES(ids, int64_t) + row, versions->runs.items,
                          versions->runs.count, sizeof *run, compare_id_with_run)
                : NULL;
        number.is_null |= !run || run->sequence_number != number.integer;
        column_append_value(&marked, &number);
        struct value id = column_get(ids, row);
        id.is_null |= !run && versions->others_are_new;
        column_append_value(&kept_ids, &id);
    }
    column_swap(ids, &kept_ids);
    column_swap(numbers, &marked);
    return 0;
}
