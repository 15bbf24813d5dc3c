/* data/ and partitions/ of a snapshot: stored files where they are exact, else rewritten ones. */
#include "format/parquet/writer.h"
#include "scan/scan.h"
#include "view/data_names.h"
#include "view/seats.h"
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
    if (!file)
        return data->columns;
    return selection_fingerprint_file(view->selection, data->plan, file,
                                      view_has_all_of(view, file) ? &data->columns
                                                                  : &data->columns_and_condition);
}

/* Whether it is worth opening the file to see if it passes through. */
static bool may_pass(const struct snapshot_view *view, const struct data_file *file)
{
    const struct selection *selection = view->selection;
    return file && selection->read == selection->shown && !selection->has_lineage &&
           view_has_all_of(view, file);
}

/* A file is taken to have the columns of the snapshot that added it. */
static bool is_likely_to_pass(const struct snapshot_view *view, const struct data_file *file)
{
    const struct metadata *metadata = view->version->metadata;
    const struct snapshot *adder = metadata_snapshot(metadata, file->snapshot);
    const struct schema *written = adder ? metadata_schema_of(metadata, adder) : view->schema;
    const struct schema *shown = view->selection->shown;
    return may_pass(view, file) && file->format == FORMAT_PARQUET &&
           (written == shown || type_equal(&written->root, &shown->root));
}

int snapshot_view_data_estimate(struct snapshot_view *view, size_t index, struct size_estimate *out,
                                enum passing *passing, struct error *err)
{
    const struct data_folder *data = view_part(view, PART_DATA, err);
    if (!data)
        return -1;
    const struct data_file *file = file_at(data, index);
    int64_t stored_size = file ? data->stored_sizes[index] : 0;
    if (stored_size > 0) {
        *out = estimate_exact(stored_size);
        if (passing)
            *passing = PASSES_SURELY;
        return 0;
    }
    SCOPED(file_list_free) struct file_list read = {0};
    if (file) {
        VECTOR_PUSH(&read, file);
        plan_deletes_for(data->plan, file, &read);
    }
    struct workload work = {0};
    workload_add_files(&work, &read);
    *out = estimate_parquet(view->version, view->selection->shown, work);
    if (passing)
        *passing =
            read.count == 1 && is_likely_to_pass(view, file) ? PASSES_LIKELY : PASSES_UNLIKELY;
    return 0;
}

int snapshot_view_data_open(struct snapshot_view *view, size_t index, struct object **stored,
                            struct error *err)
{
    const struct data_folder *data = view_part(view, PART_DATA, err);
    *stored = NULL;
    if (!data || !may_pass(view, file_at(data, index)))
        return data ? 0 : -1;
    AUTO(scan_free)
    struct scan *scan =
        scan_new(data->plan, (struct scan_request){.columns = view->selection->read});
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

struct rewriting {
    const struct selection *selection;
    const struct plan *plan;
    const struct data_file *file; /* or NULL */
    struct parquet_writer *writer;
};

static int write_batch(void *context, const struct column *batch, struct error *err)
{
    const struct rewriting *rewriting = context;
    SCOPED(shown_batch_free) struct shown_batch shown = selection_show(rewriting->selection, batch);
    return parquet_writer_add(rewriting->writer, &shown.batch, err);
}

static int rewrite_file(void *context, struct sink sink, struct error *err)
{
    struct rewriting *rewriting = context;
    const struct selection *selection = rewriting->selection;
    /* Without the table's properties, which may change while the snapshot may not. */
    AUTO(parquet_writer_free)
    struct parquet_writer *writer = parquet_writer_new(selection->shown, NULL, sink, err);
    AUTO(scan_free) struct scan *scan = scan_new(rewriting->plan, selection_request(selection));
    rewriting->writer = writer;
    if (!writer ||
        (rewriting->file && scan_file(scan, rewriting->file, NULL,
                                      (struct batch_sink){write_batch, rewriting}, err) < 0))
        return -1;
    return parquet_writer_finish(writer, NULL, NULL, err);
}

int snapshot_view_data_render(struct snapshot_view *view, size_t index, struct sink sink,
                              struct error *err)
{
    const struct data_folder *data = view_part(view, PART_DATA, err);
    if (!data)
        return -1;
    struct rewriting rewriting = {view->selection, data->plan, file_at(data, index), NULL};
    return place_render(data->plan, rewrite_file, &rewriting, sink, err);
}

const struct partition_folder *snapshot_view_partitions(struct snapshot_view *view,
                                                        struct error *err)
{
    const struct partition_tree *tree = view_part(view, PART_PARTITIONS, err);
    return tree ? tree->folders.items[0] : NULL;
}
