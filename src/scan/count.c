#include "scan/count.h"

#include "base/pool.h"
#include "scan/scan.h"

struct counter {
    struct scan *scan;
    struct file_list unsettled;
    _Atomic int64_t rows;
};

static int count_batch(void *context, const struct column *batch, struct error *err)
{
    (void)err;
    ((struct counter *)context)->rows += (int64_t)batch->length;
    return 0;
}

static int count_file(void *context, size_t index, struct error *err)
{
    struct counter *counter = context;
    AUTO(scan_source_free)
    struct scan_source *source =
        scan_open(counter->scan, counter->unsettled.items[index], NULL, err);
    if (!source)
        return -1;
    if (!scan_source_matches_whole(source))
        return scan_source_send(source, (struct batch_sink){count_batch, counter}, err);
    counter->rows += scan_source_live_rows(source);
    return 0;
}

int scan_count(const struct plan *plan, const struct row_filter *filter, int64_t *count,
               struct error *err)
{
    AUTO(schema_unref) struct schema *no_columns = schema_new(NULL);
    AUTO(scan_free)
    struct scan *scan =
        scan_new(plan, (struct scan_request){.columns = no_columns, .filter = filter});
    struct counter counter = {.scan = scan};
    SCOPED(file_list_free) struct file_list deletes = {0};
    for (size_t i = 0; i < plan->data.count; i++) {
        const struct data_file *file = plan->data.items[i];
        enum file_match match = row_filter_test_file(
            filter, file, metadata_spec(plan->version->metadata, file->spec_id));
        deletes.count = 0;
        if (match == MATCHES_ALL)
            plan_deletes_for(plan, file, &deletes);
        if (match == MATCHES_ALL && !deletes.count && file->record_count >= 0)
            counter.rows += file->record_count;
        else if (match != MATCHES_NONE)
            VECTOR_PUSH(&counter.unsettled, file);
    }
    enum pool_kind pool = store_is_local(table_io_store(plan->version->io)) ? POOL_CPU : POOL_IO;
    int result = pool_for_each(pool, counter.unsettled.count, count_file, &counter, err);
    file_list_free(&counter.unsettled);
    *count = counter.rows;
    return result;
}
