/*
 * clone. A file that bergfs wrote with just the snapshot's columns is copied byte for byte. The
 * live rows of the others are written anew, so the copy needs no deletes, mapping or older schema.
 */
#include "base/pool.h"
#include "model/value_text.h"
#include "scan/scan.h"
#include "txn/actions/actions.h"
#include "txn/actions/row_removal.h"
#include "txn/draft/evolution.h"

/* These say where, or how, the source's own files lie. */
static const char *const own_properties[] = {
    PROPERTY_NAME_MAPPING,       "write.data.path",           "write.metadata.path",
    "write.folder-storage.path", "write.object-storage.path",
};

struct clone {
    const struct table_version *source; /* as it was first seen */
    const struct snapshot *snapshot;    /* of that, or NULL */
    struct output *output;
};

/* The copying of the files. */
struct copier {
    const struct plan *plan;
    struct scan *scan;
    struct output *output;
    struct progress progress;
    struct new_files *copies; /* one for each data file, empty if it is to be written anew */
    atomic_size_t done;
};

static void clone_free(void *state)
{
    table_version_unref(((struct clone *)state)->source);
}

static int find_source(struct clone *clone, struct draft *draft, const struct step *step,
                       struct error *err)
{
    if (draft_may_work(draft, err) < 0)
        return -1;
    const struct table_host *host = &draft->intent->host;
    AUTO(table_version_unref)
    const struct table_version *source =
        host->load_other(host->context, argument_string(step, "from"), err);
    if (!source)
        return -1;
    const struct snapshot *snapshot = source->metadata->current;
    if (argument(step, "snapshot") &&
        !(snapshot = argument_snapshot_of(source->metadata, step, "snapshot", err)))
        return -1;
    *clone = (struct clone){TAKE(source), snapshot, NULL};
    return 0;
}

static int create_like(struct draft *draft, const struct metadata *source,
                       const struct schema *schema, struct error *err)
{
    AUTO(json_free) struct json *properties = json_new_object();
    json_set_int(properties, PROPERTY_FORMAT_VERSION, MAX(source->format_version, 2));
    JSON_EACH (property, source->properties) {
        bool is_own = property_is_reserved(json_key(property));
        for (size_t i = 0; i < COUNT_OF(own_properties); i++)
            is_own |= text_starts_with(json_key(property), own_properties[i]);
        if (!is_own)
            json_set(properties, json_key(property), json_copy(property));
    }
    for (size_t i = 0; i < source->spec->field_count; i++)
        if (!schema_find_id(schema, source->spec->fields[i].source_id))
            return error_set(err, EINVAL, "the snapshot lacks the column of the partition field %s",
                             source->spec->fields[i].name);
    AUTO(spec_unref) struct spec *spec = spec_copy(source->spec);
    spec_bind(spec, schema);
    if (format_version_set(draft, properties, err) < 0 ||
        draft_create_table(draft, schema, spec, err) < 0)
        return -1;
    struct sort_order order = metadata_default_sort_order(source);
    if (sort_order_applies(&order, schema) &&
        edit_set_sort_order(draft_edit(draft), &order, err) < 0)
        return -1;
    return properties_set_all(draft, properties, err);
}

static int copy_if_exact(void *context, size_t index, struct error *err)
{
    struct copier *copier = context;
    const struct data_file *file = copier->plan->data.items[index];
    const struct metadata *source = copier->plan->version->metadata;
    if (file->spec_id != source->spec->id || !has_own_statistics(source, file))
        return 0;
    AUTO(scan_source_free) struct scan_source *rows = scan_open(copier->scan, file, NULL, err);
    if (!rows)
        return -1;
    struct object *stored = scan_source_as_stored(rows);
    if (!stored)
        return 0;
    struct new_files *copy = &copier->copies[index];
    struct data_file *entry = data_file_copy(file, source->spec, &copy->arena);
    if (!(entry->path = file_copy_into(copy, copier->output->target.io, stored, file->format, err)))
        return -1;
    const struct sort_order *order = &copier->output->target.sort_order;
    struct file_metrics *metrics = (struct file_metrics *)entry->metrics;
    if (metrics)
        metrics->sort_order_id =
            order->field_count && metrics->sort_order_id == metadata_sort_order_id(source)
                ? order->id
                : -1;
    VECTOR_PUSH(&copy->files, entry);
    progress_report(copier->progress, "copied %zu of %zu files", ++copier->done,
                    copier->plan->data.count);
    return 0;
}

/* Also after a failure, so that what was written is removed. */
static void collect_copies(struct copier *copier)
{
    struct new_files *all = &copier->output->files;
    for (size_t i = 0; i < copier->plan->data.count; i++) {
        struct new_files *copy = &copier->copies[i];
        strings_add_all(&all->written, &copy->written);
        strings_free(&copy->written);
        if (copy->files.count) {
            struct data_file *entry =
                data_file_copy(copy->files.items[0], copier->output->target.spec, &all->arena);
            VECTOR_PUSH(&all->files, entry);
            all->rows += entry->record_count;
        }
        arena_free(&copy->arena);
        free(TAKE(copy->files.items));
    }
}

static int write_others(struct copier *copier, struct error *err)
{
    AUTO(data_writer_free)
    struct data_writer *writer = data_writer_new(&copier->output->target, err);
    if (!writer)
        return -1;
    for (size_t i = 0; i < copier->plan->data.count; i++) {
        if (copier->copies[i].files.count)
            continue;
        if (scan_file(copier->scan, copier->plan->data.items[i], NULL, data_writer_sink(writer),
                      err) < 0)
            return -1;
        progress_report(copier->progress, "copied %zu of %zu files", ++copier->done,
                        copier->plan->data.count);
    }
    return data_writer_finish(writer, &copier->output->files, err);
}

static int copy_rows(struct clone *clone, struct draft *draft, const struct schema *schema,
                     struct error *err)
{
    if (draft_may_work(draft, err) < 0)
        return -1;
    AUTO(table_version_unref)
    const struct table_version *version = table_version_for_schema(clone->source, schema);
    AUTO(plan_free)
    const struct plan *plan = plan_load(version, clone->snapshot, WITH_METRICS, err);
    if (!plan)
        return -1;
    AUTO(scan_free) struct scan *scan = scan_new(plan, (struct scan_request){.columns = schema});
    AUTO(free) struct new_files *copies = mem_zalloc(plan->data.count, sizeof *copies);
    struct copier copier = {plan,   scan, draft_new_output(draft), draft->intent->progress,
                            copies, 0};
    int result = pool_for_each(POOL_CPU, plan->data.count, copy_if_exact, &copier, err);
    collect_copies(&copier);
    if (result < 0 || write_others(&copier, err) < 0)
        return -1;
    clone->output = copier.output;
    return 0;
}

int action_clone(struct draft *draft, struct step *step, struct error *err)
{
    struct clone *clone = step_state(step, sizeof *clone, clone_free);
    if (draft_view(draft)->schema)
        return error_set(err, EEXIST, "the table already exists");
    if (!clone->source && find_source(clone, draft, step, err) < 0)
        return -1;
    const struct metadata *source = clone->source->metadata;
    const struct schema *schema =
        argument(step, "snapshot") ? metadata_schema_of(source, clone->snapshot) : source->schema;
    if (create_like(draft, source, schema, err) < 0)
        return -1;
    if ((!clone->output || !draft_can_reuse(draft, clone->output)) &&
        copy_rows(clone, draft, schema, err) < 0)
        return -1;
    return draft_append_output(draft, clone->output, err);
}
