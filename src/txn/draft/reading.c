#include "txn/draft/reading.h"

#include "base/file.h"
#include "txn/draft/warning.h"
#include "write/schema_growth.h"

struct ingest_input reading_input(const struct input *rows,
                                  const struct transaction_options *options)
{
    struct ingest_input input = {rows->spool, rows->name ? path_base_name(rows->name) : NULL,
                                 options->reading};
    input.options.replaces_rows = rows->action == ROWS_OVERWRITE;
    input.options.date_order_is_default = !json_get(options->given, "date-order");
    if (options->every_ms && !json_get(options->given, "bad-rows"))
        input.options.bad_rows = ANY_BAD_ROWS;
    if (rows->role == ROLE_DOCUMENT) {
        input.options.encoding[0] = '\0';
        input.options.skip = 0;
    }
    return input;
}

void reading_restate(struct json *options, struct text_form form)
{
    json_set_string(options, "encoding", "UTF-8");
    json_set_string(options, "skip", "0");
    if (!form.separator)
        return;
    json_set_string(options, "separator", (char[]){form.separator, '\0'});
    json_set_string(options, "header", form.has_header ? "yes" : "no");
}

void reading_add_to_details(struct json **details, const struct read_report *report)
{
    for (size_t i = 0; i < report->warnings.count; i++)
        warning_add(details, report->warnings.items[i]);
    if (report->bad_rows) {
        bool several = report->bad_rows > 1;
        AUTO(free)
        char *sentence = mem_printf("%lld row%s did not fit, and went to failed/%s: %s",
                                    (long long)report->bad_rows, several ? "s" : "",
                                    several ? "; the first" : "", report->reasons.items[0]);
        warning_add(details, sentence);
    }
    int64_t earlier = 0, skipped = report->empty_rows + report->bad_rows;
    if (!skipped)
        return;
    json_int64(json_get(*details, "skipped-rows"), &earlier);
    json_set_int(*details, "skipped-rows", earlier + skipped);
}

int reading_keep_bad_rows(const struct input *input, const struct read_report *report,
                          struct error *err)
{
    if (input->keeper.keep)
        return input->keeper.keep(input->keeper.context, input->spool, input->action, report, err);
    return report->bad_rows ? error_set(err, EINVAL, "%s", report->reasons.items[0]) : 0;
}

bool reading_may_evolve(const struct input *input, const struct transaction_options *options,
                        const struct schema *schema)
{
    struct ingest_input rows = reading_input(input, options);
    return options->reading.evolve && schema_may_grow(schema, &rows);
}
