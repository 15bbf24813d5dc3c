#include "write/file_roller.h"

#include <fnmatch.h>

#include "base/limits.h"
#include "base/lock.h"
#include "format/parquet/writer.h"
#include "write/open_files.h"
#include "write/sorter.h"
#include "write/stored_columns.h"

#define CHECKS_PER_FILE 8 /* at least so often is a file's size compared with the target */
#define MIN_ROWS_PER_CHECK 100
#define SORT_BYTES ((size_t)(24 * MIB))

static int write_to_upload(void *context, struct slice bytes, struct error *err)
{
    struct file_roller *roller = context;
    return upload_write(roller->upload, bytes, err);
}

static int open_file(struct file_roller *roller, struct error *err)
{
    struct file_output *output = roller->output;
    const struct write_target *target = &output->target;
    roller->stored = stored_columns_of(target->schema);
    roller->writer = parquet_writer_new(roller->stored, target->properties,
                                        (struct sink){write_to_upload, roller}, err);
    if (!roller->writer)
        return -1;
    /* Parquet knows no transforms. */
    const struct sort_field *field = target->sort_order.fields;
    for (size_t left = target->sort_order.field_count;
         left && field->transform.kind == TRANSFORM_IDENTITY; left--, field++)
        parquet_writer_declare_sorted(roller->writer, field->source_id, field->descending,
                                      field->nulls_first);
    AUTO(free)
    char *name = mem_printf("%05zu-0-%s-%05zu.parquet", roller->partition_number, output->uuid.text,
                            ++roller->file_count);
    SCOPED(strings_free) struct strings written = {0};
    roller->upload = write_target_create(target, name, &written, &roller->recorded_path, err);
    if (roller->upload)
        open_files_hold(written.items[0]);
    HOLD(&output->lock);
    strings_add_all(&output->made.written, &written);
    return roller->upload ? 0 : -1;
}

bool file_roller_may_have_named(const char *name)
{
    return !fnmatch("[0-9]*-0-*-*-*-*-*-[0-9][0-9][0-9][0-9][0-9].parquet", name, 0);
}

static void close_file(struct file_roller *roller)
{
    parquet_writer_free(TAKE(roller->writer));
    schema_unref(TAKE(roller->stored));
    if (roller->upload)
        upload_abort(TAKE(roller->upload));
    free(TAKE(roller->recorded_path));
}

void file_roller_free(struct file_roller *roller)
{
    close_file(roller);
    sorter_free(TAKE(roller->sorter));
}

static void keep_file(struct file_output *output, const struct data_file *file)
{
    HOLD(&output->lock);
    struct new_files *made = &output->made;
    VECTOR_PUSH(&made->files, data_file_copy(file, output->target.spec, &made->arena));
    made->rows += file->record_count;
}

static int finish_file(struct file_roller *roller, struct error *err)
{
    if (!roller->writer)
        return 0;
    SCOPED(arena_free) struct arena scratch = {0};
    struct data_file *file = data_file_new(&scratch);
    file->path = roller->recorded_path;
    file->spec_id = roller->output->target.spec->id;
    file->partition = roller->partition;
    if (parquet_writer_finish(roller->writer, file, &scratch, err) ||
        upload_finish(TAKE(roller->upload), err))
        return -1;
    const struct sort_order *order = &roller->output->target.sort_order;
    struct file_metrics metrics = *file->metrics;
    metrics.sort_order_id = order->field_count ? order->id : -1;
    file->metrics = &metrics;
    keep_file(roller->output, file);
    close_file(roller);
    return 0;
}

static int add_stored_columns(struct file_roller *roller, const struct column *batch,
                              struct error *err)
{
    if (roller->stored == roller->output->target.schema)
        return parquet_writer_add(roller->writer, batch, err);
    SCOPED(arena_free) struct arena arena = {0};
    struct column view = stored_columns_view(batch, &roller->stored->root, &arena);
    return parquet_writer_add(roller->writer, &view, err);
}

/* The estimate cannot know how well the rows will compress, so the real size decides. */
static int add_and_roll(struct file_roller *roller, const struct column *batch, struct error *err)
{
    int64_t target = roller->output->target.file_size;
    if ((!roller->writer && open_file(roller, err)) || add_stored_columns(roller, batch, err))
        return -1;
    if (parquet_writer_size(roller->writer) < target)
        return 0;
    if (parquet_writer_flush(roller->writer, err))
        return -1;
    bool is_full = parquet_writer_size(roller->writer) >= target - target / CHECKS_PER_FILE;
    return is_full ? finish_file(roller, err) : 0;
}

static int write_rows(void *context, const struct column *batch, struct error *err)
{
    struct file_roller *roller = context;
    if (!batch->length)
        return 0;
    size_t row_bytes = column_bytes(batch) / batch->length + 1;
    size_t step = MAX((size_t)roller->output->target.file_size / CHECKS_PER_FILE / row_bytes,
                      MIN_ROWS_PER_CHECK);
    if (batch->length <= step)
        return add_and_roll(roller, batch, err);
    SCOPED(column_free) struct column piece;
    column_init(&piece, batch->type);
    for (size_t first = 0; first < batch->length; first += step) {
        column_truncate(&piece, 0);
        column_append_range(&piece, batch, first, MIN(step, batch->length - first));
        if (add_and_roll(roller, &piece, err))
            return -1;
    }
    return 0;
}

int file_roller_add(struct file_roller *roller, const struct column *batch, struct error *err)
{
    const struct write_target *target = &roller->output->target;
    if (!target->sort_order.field_count)
        return write_rows(roller, batch, err);
    if (!roller->sorter)
        roller->sorter = sorter_new(&target->sort_order, target->schema, SORT_BYTES);
    return sorter_add(roller->sorter, batch, err);
}

int file_roller_finish(struct file_roller *roller, struct error *err)
{
    AUTO(sorter_free) struct sorter *sorter = TAKE(roller->sorter);
    if (sorter && sorter_send(sorter, (struct batch_sink){write_rows, roller}, err) < 0)
        return -1;
    return finish_file(roller, err);
}
