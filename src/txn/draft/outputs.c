/* Adding written files to a draft, whose schema and spec may have changed since. */
#include "txn/draft/draft.h"
#include "txn/draft/evolution.h"
#include "txn/draft/retyped.h"

struct output *draft_new_output_for(struct draft *draft, const struct table_version *version,
                                    const struct schema *schema, const struct spec *spec)
{
    const struct metadata *settled = version->metadata;
    struct output *output = NEW(struct output);
    output->target = (struct write_target){
        .io = table_io_ref(version->io),
        .schema = schema_ref(schema),
        .spec = spec_ref(spec),
        .properties = draft_view(draft)->properties,
        .sort_order = metadata_default_sort_order(draft_view(draft)),
    };
    output->last_settled_id = settled ? settled->last_column_id : 0;
    output->spec_settled = settled && metadata_spec(settled, spec->id);
    VECTOR_PUSH(&draft->intent->outputs, output);
    return output;
}

struct output *draft_new_output(struct draft *draft)
{
    const struct metadata *view = draft_view(draft);
    return draft_new_output_for(draft, draft->attempt->head, view->schema, view->spec);
}

/* Whether each field that was not committed yet is still what it was, and where it was. */
static bool unsettled_fields_stand(const struct type *written, const struct type *now,
                                   int32_t last_settled_id)
{
    for (size_t i = 0; i < written->field_count; i++) {
        const struct field *field = &written->fields[i];
        int index = type_index_of_id(now, field->id);
        const struct field *same = index < 0 ? NULL : &now->fields[index];
        if (field->id > last_settled_id) {
            if (!same || !text_equal(same->name, field->name) ||
                !type_equal(&same->type, &field->type))
                return false;
        } else if (!unsettled_fields_stand(&field->type, same ? &same->type : &(struct type){0},
                                           last_settled_id)) {
            return false;
        }
    }
    return true;
}

bool draft_can_reuse(const struct draft *draft, const struct output *output)
{
    const struct metadata *view = draft_view(draft);
    const struct write_target *target = &output->target;
    if (!text_equal(table_io_root(target->io), table_io_root(draft->attempt->head->io)))
        return false;
    if (!output->spec_settled && !spec_same(target->spec, view->spec))
        return false;
    if (retyped_any(view, target->schema))
        return false;
    return target->schema == view->schema ||
           unsettled_fields_stand(&target->schema->root, &view->schema->root,
                                  output->last_settled_id);
}

bool draft_can_reuse_exactly(const struct draft *draft, const struct output *output)
{
    return draft_can_reuse(draft, output) &&
           schema_same(output->target.schema, draft_view(draft)->schema);
}

static int check_files(struct draft *draft, const struct new_files *files,
                       const struct schema *schema, struct error *err)
{
    if (!files->files.count)
        return 0;
    if (evolution_check_files(schema, draft_view(draft)->schema, &files->files, err) < 0 ||
        retyped_check_files(draft_view(draft), schema, &files->files, err) < 0)
        return error_wrap(err, "the schema has changed since the rows were written");
    return files->needs_name_mapping ? draft_map_names(draft, schema, err) : 0;
}

static int add_files_of(struct draft *draft, const struct output *output, struct error *err)
{
    if (output->spec_settled)
        return draft_add_written(draft, &output->files, output->target.schema, err);
    if (check_files(draft, &output->files, output->target.schema, err) < 0)
        return -1;
    for (size_t i = 0; i < output->files.files.count; i++)
        draft_add_file(draft, output->files.files.items[i], draft_view(draft)->spec->id);
    return 0;
}

/* A rival may have taken the id of an order that was not committed yet. */
static void correct_sort_order_ids(struct draft *draft, size_t first, const struct sort_order *used)
{
    struct sort_order named = metadata_sort_order(draft_view(draft), used->id);
    if (sort_order_same(&named, used))
        return;
    struct sort_order present = metadata_default_sort_order(draft_view(draft));
    for (size_t i = first; i < draft->added.count; i++) {
        struct data_file *entry = (struct data_file *)draft->added.items[i];
        if (!entry->metrics || entry->metrics->sort_order_id != used->id)
            continue;
        struct file_metrics *metrics = ARENA_NEW(&draft->arena, struct file_metrics, 1);
        *metrics = *entry->metrics;
        metrics->sort_order_id = sort_order_same(&present, used) ? present.id : -1;
        entry->metrics = metrics;
    }
}

int draft_add_output(struct draft *draft, const struct output *output, struct error *err)
{
    size_t first = draft->added.count;
    if (add_files_of(draft, output, err) < 0)
        return -1;
    if (output->target.sort_order.field_count)
        correct_sort_order_ids(draft, first, &output->target.sort_order);
    return 0;
}

int draft_add_output_listed(struct draft *draft, const struct output *output,
                            struct file_list *added, struct error *err)
{
    size_t first = draft->added.count;
    if (draft_add_output(draft, output, err) < 0)
        return -1;
    added->count = 0;
    for (size_t i = first; i < draft->added.count; i++)
        VECTOR_PUSH(added, draft->added.items[i]);
    return 0;
}

int draft_add_written(struct draft *draft, const struct new_files *files,
                      const struct schema *schema, struct error *err)
{
    if (check_files(draft, files, schema, err) < 0)
        return -1;
    for (size_t i = 0; i < files->files.count; i++) {
        const struct data_file *file = files->files.items[i];
        if (!metadata_spec(draft_view(draft), file->spec_id))
            return error_set(err, EINVAL,
                             "the table no longer has spec %d, which %s was written for",
                             file->spec_id, file->path);
        draft_add_file(draft, file, file->spec_id);
    }
    return 0;
}
