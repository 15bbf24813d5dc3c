/*
 * Rows of all partitions gather in one batch. When that is full it is sorted by partition and
 * spilled, and at the end each partition is written in one go. So memory and descriptors do not
 * depend on how the partitions interleave, and each gets as few files as its size allows. One
 * partition that has most of the rows, as in a table with no others, skips the spill.
 */
#include "write/data_writer.h"

#include "base/cancel.h"
#include "base/limits.h"
#include "base/pool.h"
#include "model/metadata.h"
#include "write/file_roller.h"
#include "write/open_files.h"
#include "write/partitioner.h"
#include "write/spill.h"

#define DEFAULT_FILE_BYTES (512 * MIB)
#define PENDING_BYTES ((size_t)(24 * MIB))
#define MAX_LANES 4         /* partitions written at once */
#define MAX_REMOTE_LANES 32 /* the same where they are small, and the time goes on waiting */
#define SMALL_PARTITION_BYTES ((size_t)(2 * MIB))

struct partition_rows {
    struct spill_link spilled;
    size_t spilled_bytes;
    uint32_t first, count; /* its part of `sorted` */
};

struct data_writer {
    struct file_output output;
    struct partitioner partitioner;
    VECTOR(struct partition_rows) partitions; /* by number */
    struct column pending;
    struct buffer numbers; /* the partition of each pending row, as uint32_t */
    struct buffer sorted;  /* the pending rows by partition, as uint32_t */
    struct spill spill;
    struct file_roller direct; /* `output` is NULL until a partition gets it */
    atomic_size_t next_partition;
};

void new_files_free(struct new_files *files)
{
    arena_free(&files->arena);
    file_list_free(&files->files);
    open_files_release(&files->written);
    strings_free(&files->written);
    *files = (struct new_files){0};
}

void new_files_discard(struct new_files *files, struct table_io *io)
{
    open_files_release(&files->written);
    table_io_discard(io, &files->written);
    new_files_free(files);
}

struct data_writer *data_writer_new(const struct write_target *target, struct error *err)
{
    AUTO(data_writer_free) struct data_writer *writer = NEW(struct data_writer);
    int64_t file_size = target->file_size
                            ? target->file_size
                            : properties_int(target->properties, "write.target-file-size-bytes", 0);
    writer->output.target = write_target_copy(target);
    writer->output.target.file_size = file_size > 0 ? file_size : DEFAULT_FILE_BYTES;
    writer->output.uuid = uuid_random();
    pthread_mutex_init(&writer->output.lock, NULL);
    if (partitioner_init(&writer->partitioner, target->spec, target->schema, err))
        return NULL;
    if (target->spec->field_count)
        column_init(&writer->pending, &target->schema->root);
    else
        writer->direct.output = &writer->output;
    return TAKE(writer);
}

void data_writer_free(struct data_writer *writer)
{
    if (!writer)
        return;
    struct write_target *target = &writer->output.target;
    file_roller_free(&writer->direct);
    new_files_discard(&writer->output.made, target->io);
    pthread_mutex_destroy(&writer->output.lock);
    partitioner_free(&writer->partitioner);
    free(writer->partitions.items);
    column_free(&writer->pending);
    buffer_free(&writer->numbers);
    buffer_free(&writer->sorted);
    spill_free(&writer->spill);
    write_target_free(target);
    free(writer);
}

/* A counting sort, which keeps the order of the rows in each partition. */
static void sort_pending(struct data_writer *writer)
{
    while (writer->partitions.count < writer->partitioner.partitions.count)
        VECTOR_PUSH(&writer->partitions, (struct partition_rows){0});
    struct partition_rows *partitions = writer->partitions.items;
    const uint32_t *numbers = (const void *)writer->numbers.data;
    uint32_t *sorted = (void *)buffer_reserve(&writer->sorted, writer->numbers.size);
    uint32_t length = (uint32_t)writer->pending.length, end = 0;
    for (uint32_t row = 0; row < length; row++)
        partitions[numbers[row]].count++;
    for (size_t i = 0; i < writer->partitions.count; i++)
        partitions[i].first = end += partitions[i].count;
    for (uint32_t row = length; row--;)
        sorted[--partitions[numbers[row]].first] = row;
}

/* Sends the pending rows of a partition, by way of `scratch`. */
static int send_pending(const struct data_writer *writer, const struct partition_rows *partition,
                        struct column *scratch, struct batch_sink sink, struct error *err)
{
    const uint32_t *rows = (const uint32_t *)(const void *)writer->sorted.data + partition->first;
    for (size_t done = 0; done < partition->count; done += BATCH_ROWS) {
        column_truncate(scratch, 0);
        column_append_rows(scratch, &writer->pending, rows + done,
                           MIN(BATCH_ROWS, partition->count - done));
        if (sink.take(sink.context, scratch, err))
            return -1;
    }
    return 0;
}

static int take_into_file(void *context, const struct column *batch, struct error *err)
{
    return cancel_check(err) ? -1 : file_roller_add(context, batch, err);
}

struct spill_target {
    struct spill *spill;
    struct partition_rows *partition;
};

static int take_into_spill(void *context, const struct column *batch, struct error *err)
{
    struct spill_target *target = context;
    if (spill_add(target->spill, &target->partition->spilled, batch, err))
        return -1;
    target->partition->spilled_bytes += target->partition->spilled.size;
    return 0;
}

static struct file_roller roller_for(struct data_writer *writer, size_t number)
{
    return (struct file_roller){.output = &writer->output,
                                .partition = writer->partitioner.partitions.items[number],
                                .partition_number = number};
}

static bool is_direct(const struct data_writer *writer, size_t number)
{
    return writer->direct.output && writer->direct.partition_number == number;
}

static int spill_pending(struct data_writer *writer, struct error *err)
{
    SCOPED(column_free) struct column scratch;
    column_init(&scratch, writer->pending.type);
    sort_pending(writer);
    for (size_t i = 0; i < writer->partitions.count; i++) {
        struct partition_rows *partition = &writer->partitions.items[i];
        if (!writer->direct.output && !partition->spilled.size &&
            partition->count > writer->pending.length / 2)
            writer->direct = roller_for(writer, i);
        struct spill_target target = {&writer->spill, partition};
        struct batch_sink sink = is_direct(writer, i)
                                     ? (struct batch_sink){take_into_file, &writer->direct}
                                     : (struct batch_sink){take_into_spill, &target};
        if (send_pending(writer, partition, &scratch, sink, err))
            return -1;
        partition->count = 0;
    }
    column_truncate(&writer->pending, 0);
    writer->numbers.size = 0;
    return 0;
}

int data_writer_add(struct data_writer *writer, const struct column *batch, struct error *err)
{
    if (!writer->output.target.spec->field_count)
        return file_roller_add(&writer->direct, batch, err);
    uint32_t *numbers = buffer_extend(&writer->numbers, batch->length * sizeof *numbers);
    if (partitioner_assign(&writer->partitioner, batch, numbers, err))
        return -1;
    column_append_range(&writer->pending, batch, 0, batch->length);
    bool is_full = column_bytes(&writer->pending) + 2 * writer->numbers.size >= PENDING_BYTES;
    return is_full ? spill_pending(writer, err) : 0;
}

static int write_partition(struct data_writer *writer, size_t number, struct column *scratch,
                           struct error *err)
{
    const struct partition_rows *partition = &writer->partitions.items[number];
    SCOPED(file_roller_free) struct file_roller own = roller_for(writer, number);
    struct file_roller *roller = is_direct(writer, number) ? &writer->direct : &own;
    struct batch_sink sink = {take_into_file, roller};
    if (spill_send(&writer->spill, partition->spilled, scratch, sink, err) ||
        send_pending(writer, partition, scratch, sink, err))
        return -1;
    return file_roller_finish(roller, err);
}

/* Writes partitions until none is left. */
static int run_lane(void *context, size_t lane, struct error *err)
{
    (void)lane;
    struct data_writer *writer = context;
    SCOPED(column_free) struct column scratch;
    column_init(&scratch, writer->pending.type);
    for (size_t number; (number = writer->next_partition++) < writer->partitions.count;) {
        if (write_partition(writer, number, &scratch, err)) {
            writer->next_partition = writer->partitions.count;
            return -1;
        }
    }
    return 0;
}

static int write_partitions(struct data_writer *writer, struct error *err)
{
    if (spill_flush(&writer->spill, err))
        return -1;
    sort_pending(writer);
    bool mostly_waits = !store_is_local(table_io_store(writer->output.target.io));
    for (size_t i = 0; i < writer->partitions.count; i++)
        mostly_waits &= writer->partitions.items[i].spilled_bytes < SMALL_PARTITION_BYTES;
    size_t lanes = MIN(writer->partitions.count, mostly_waits ? MAX_REMOTE_LANES : MAX_LANES);
    return pool_for_each(mostly_waits ? POOL_IO : POOL_CPU, lanes, run_lane, writer, err);
}

/* The names differ only in their numbers, which may outgrow their padding. */
static int compare_paths(const void *a, const void *b)
{
    return strverscmp((*(const struct data_file *const *)a)->path,
                      (*(const struct data_file *const *)b)->path);
}

static void hand_over(struct file_output *output, struct new_files *out)
{
    struct new_files *made = &output->made;
    if (made->files.count)
        qsort(made->files.items, made->files.count, sizeof *made->files.items, compare_paths);
    bool moves_arena = !out->arena.blocks; /* which spares a copy of what may be many files */
    if (moves_arena) {
        out->arena = made->arena;
        made->arena = (struct arena){0};
    }
    for (size_t i = 0; i < made->files.count; i++) {
        const struct data_file *file = made->files.items[i];
        VECTOR_PUSH(&out->files,
                    moves_arena ? file : data_file_copy(file, output->target.spec, &out->arena));
    }
    for (size_t i = 0; i < made->written.count; i++)
        strings_add_owned(&out->written, made->written.items[i]);
    made->written.count = 0;
    out->rows += made->rows;
    new_files_free(made);
}

int data_writer_finish(struct data_writer *writer, struct new_files *out, struct error *err)
{
    if (writer->output.target.spec->field_count ? write_partitions(writer, err)
                                                : file_roller_finish(&writer->direct, err))
        return -1;
    hand_over(&writer->output, out);
    return 0;
}

static int take_batch(void *writer, const struct column *batch, struct error *err)
{
    return data_writer_add(writer, batch, err);
}

struct batch_sink data_writer_sink(struct data_writer *writer)
{
    return (struct batch_sink){take_batch, writer};
}
