/* data/ and partitions/ of a snapshot: stored files where they are exact, else rewritten ones. */
#include "format/parquet/writer.h"
#include "scan/scan.h"
#include "view/data_names.h"
#include "view/fingerprint.h"
#include "view/view_state.h"

#define EMPTY_FILE_NAME "empty.parquet"

static const struct data_folder *loaded_folder(const struct snapshot_view *view)
{
    return view->parts[PART_DATA];
}

/* NULL for the file that stands in for none. */
static const struct data_file *file_at(const struct data_folder *data, size_t index)
{
    return data->plan->data.count ? data->plan->data.items[index] : NULL;
}

int snapshot_view_data_count(struct snapshot_view *view, size_t *count, struct error *err)
{
    const struct data_folder *data = view_part(view, PART_DATA, err);
    if (!data)
        return -1;
    *count = MAX(data->plan->data.count, 1);
    return 0;
}

void snapshot_view_data_name(struct snapshot_view *view, size_t index, struct buffer *name)
{
    const struct data_folder *data = loaded_folder(view);
    if (file_at(data, index))
        data_names_get(data->names, index, name);
    else
        buffer_add_text(name, EMPTY_FILE_NAME);
}

bool snapshot_view_data_find(struct snapshot_view *view, const char *name, size_t *index)
{
    const struct data_folder *data = loaded_folder(view);
    if (data->plan->data.count)
        return data_names_find(data->names, name, index);
    *index = 0;
    return strcmp(name, EMPTY_FILE_NAME) == 0;
}

struct sha256_text snapshot_view_data_identity(struct snapshot_view *view, size_t index)
{
    const struct data_folder *data = loaded_folder(view);
    const struct data_file *file = file_at(data, index);
    return file ? fingerprint_file(data->plan, file, &data->columns) : data->columns;
}

int snapshot_view_data_estimate(struct snapshot_view *view, size_t index, struct size_estimate *out,
                                bool *stored, struct error *err)
{
    const struct data_folder *data = view_part(view, PART_DATA, err);
    if (!data)
        return -1;
    const struct data_file *file = file_at(data, index);
    int64_t stored_size = file ? data->stored_sizes[index] : 0;
    if (stored)
        *stored = stored_size > 0;
    if (stored_size > 0) {
        *out = (struct size_estimate){.at_most = stored_size, .cheap = true, .exact = true};
        return 0;
    }
    SCOPED(file_list_free) struct file_list read = {0};
    if (file) {
        VECTOR_PUSH(&read, file);
        plan_deletes_for(data->plan, file, &read);
    }
    struct workload work = {0};
    workload_add_files(&work, &read);
    *out = estimate_parquet(view->version, view->schema, work);
    return 0;
}

int snapshot_view_data_open(struct snapshot_view *view, size_t index, struct object **stored,
                            struct error *err)
{
    const struct data_folder *data = view_part(view, PART_DATA, err);
    *stored = NULL;
    if (!data || !file_at(data, index))
        return data ? 0 : -1;
    AUTO(scan_free)
    struct scan *scan = scan_new(data->plan, (struct scan_request){.columns = view->schema});
    AUTO(scan_source_free)
    struct scan_source *source = scan_open(scan, file_at(data, index), NULL, err);
    if (!source)
        return -1;
    struct object *object = scan_source_as_stored(source);
    if (object) {
        *stored = object_ref(object);
        data->stored_sizes[index] = object_size(object);
    }
    return 0;
}

static int write_batch(void *writer, const struct column *batch, struct error *err)
{
    return parquet_writer_add(writer, batch, err);
}

int snapshot_view_data_render(struct snapshot_view *view, size_t index, struct sink sink,
                              struct error *err)
{
    const struct data_folder *data = view_part(view, PART_DATA, err);
    if (!data)
        return -1;
    /* Without the table's properties, which may change while the snapshot may not. */
    AUTO(parquet_writer_free)
    struct parquet_writer *writer = parquet_writer_new(view->schema, NULL, sink, err);
    AUTO(scan_free)
    struct scan *scan = scan_new(data->plan, (struct scan_request){.columns = view->schema});
    const struct data_file *file = file_at(data, index);
    if (!writer ||
        (file && scan_file(scan, file, NULL, (struct batch_sink){write_batch, writer}, err) < 0))
        return -1;
    return parquet_writer_finish(writer, NULL, NULL, err);
}

const struct partition_folder *snapshot_view_partitions(struct snapshot_view *view,
                                                        struct error *err)
{
    const struct partition_tree *tree = view_part(view, PART_PARTITIONS, err);
    return tree ? tree->folders.items[0] : NULL;
}
