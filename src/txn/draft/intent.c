#include "txn/draft/intent.h"

#include <stdarg.h>
#include <stdio.h>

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
    if (step->rows.ingest)
        ingest_free(step->rows.ingest);
    if (step->rows.spool)
        spool_unref(step->rows.spool);
    free((char *)step->rows.name);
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
    for (size_t i = 0; i < intent->documents.count; i++)
        json_free(intent->documents.items[i]);
    for (size_t i = 0; i < intent->outputs.count; i++)
        output_free(intent->outputs.items[i]);
    free(intent->steps.items);
    free(intent->documents.items);
    free(intent->outputs.items);
    strings_free(&intent->lent_files);
    json_free(intent->recorded_ids);
    json_free(intent->properties);
    free(intent->input_name);
    free(intent->writer);
    free(intent->message);
    free(intent->branch);
    free(intent->id);
    table_version_unref(intent->base);
}

void intent_discard_files(struct intent *intent, const struct strings *kept)
{
    SCOPED(map_free) struct map keep = {0};
    for (size_t i = 0; kept && i < kept->count; i++)
        map_put(&keep, slice_of(kept->items[i]), kept);
    for (size_t i = 0; i < intent->outputs.count; i++) {
        const struct output *output = intent->outputs.items[i];
        SCOPED(strings_free) struct strings unused = {0};
        for (size_t j = 0; j < output->files.written.count; j++)
            if (!map_get(&keep, slice_of(output->files.written.items[j])))
                strings_add(&unused, output->files.written.items[j]);
        if (unused.count)
            table_io_discard(output->target.io, &unused);
    }
}

void intent_report(const struct intent *intent, const char *format, ...)
{
    if (!intent->report)
        return;
    char sentence[200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    intent->report(intent->report_context, sentence);
}
