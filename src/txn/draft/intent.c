#include "txn/draft/intent.h"

#include "base/map.h"

void *step_state(struct step *step, size_t size, void (*release)(void *state))
{
    if (!step->state) {
        step->state = mem_zalloc(1, size);
        step->free_state = release;
    }
    return step->state;
}

static void step_free(struct step *step)
{
    if (step->free_state)
        step->free_state(step->state);
    free(step->state);
    input_free(&step->rows);
}

const char *row_action_name(enum row_action action)
{
    static const char *const names[] = {[ROWS_APPEND] = "append",
                                        [ROWS_OVERWRITE] = "overwrite",
                                        [ROWS_UPSERT] = "upsert",
                                        [ROWS_DELETE] = "delete"};
    return names[action];
}

void input_free(struct input *input)
{
    if (input->ingest)
        ingest_free(input->ingest);
    spool_unref(input->spool);
    json_free(input->document);
    free(input->name);
}

static void output_free(struct output *output)
{
    new_files_free(&output->files);
    table_io_unref(output->target.io);
    schema_unref(output->target.schema);
    spec_unref(output->target.spec);
    free(output);
}

void intent_free(struct intent *intent)
{
    for (size_t i = 0; i < intent->steps.count; i++)
        step_free(&intent->steps.items[i]);
    for (size_t i = 0; i < intent->inputs.count; i++)
        input_free(&intent->inputs.items[i]);
    for (size_t i = 0; i < intent->outputs.count; i++)
        output_free(intent->outputs.items[i]);
    free(intent->steps.items);
    free(intent->inputs.items);
    free(intent->outputs.items);
    strings_free(&intent->lent_files);
    map_free(&intent->live_rows);
    arena_free(&intent->arena);
    json_free(intent->recorded_ids);
    json_free(intent->properties);
    free(intent->input_name);
    free(intent->writer);
    transaction_options_free(&intent->options);
    table_version_unref(intent->base);
}

static int keep_nothing(void *context, const struct spool *spool, enum row_action action,
                        const struct read_report *report, struct error *err)
{
    (void)context, (void)spool, (void)action, (void)report, (void)err;
    return 0;
}

int intent_settle_options(struct intent *intent, struct error *err)
{
    SCOPED(strings_free) struct strings actions = {0};
    for (size_t i = 0; intent->options.given && i < intent->steps.count; i++)
        strings_add(&actions, intent->steps.items[i].action->name);
    if (transaction_options_check_use(&intent->options, &actions, err) < 0)
        return -1;
    for (size_t i = 0; intent->options.dry_run && i < intent->steps.count; i++)
        intent->steps.items[i].rows.keeper.keep = keep_nothing;
    /* A faulty default must not stop the transaction that mends it. */
    for (size_t i = 0; i < intent->steps.count; i++)
        if (intent->steps.items[i].rows.spool ||
            json_get(intent->steps.items[i].arguments, "rewrite"))
            return transaction_options_add_defaults(&intent->options, intent->base->metadata, err);
    return 0;
}

void intent_discard_files(struct intent *intent, const struct strings *committed)
{
    SCOPED(map_free) struct map spared = {0};
    for (size_t i = 0; committed && i < committed->count; i++)
        map_put(&spared, slice_of(committed->items[i]), committed);
    for (size_t i = 0; i < intent->outputs.count; i++) {
        const struct output *output = intent->outputs.items[i];
        SCOPED(strings_free) struct strings unused = {0};
        for (size_t j = 0; j < output->files.written.count; j++)
            if (!map_get(&spared, slice_of(output->files.written.items[j])))
                strings_add(&unused, output->files.written.items[j]);
        if (unused.count)
            table_io_discard(output->target.io, &unused);
    }
}
