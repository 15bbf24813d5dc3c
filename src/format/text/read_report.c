#include "format/text/read_report.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#define MOST_WARNINGS 20

void read_report_free(struct read_report *report)
{
    strings_free(&report->warnings);
    strings_free(&report->reasons);
    spool_unref(report->set_aside);
    buffer_free(&report->absent);
    *report = (struct read_report){0};
}

void read_report_warn(struct read_report *report, const char *format, ...)
{
    char sentence[sizeof(struct error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    if (report->warnings.count <= MOST_WARNINGS)
        strings_add(&report->warnings,
                    report->warnings.count < MOST_WARNINGS ? sentence : "and more of the kind");
}

static int add_line(struct spool *spool, struct slice line, struct error *err)
{
    if (spool_write(spool, spool_size(spool), line, err) < 0)
        return -1;
    return spool_write(spool, spool_size(spool), SLICE("\n"), err);
}

int read_report_set_aside(struct read_report *report, struct bad_rows rows, int64_t most,
                          struct error *err)
{
    if (!most || err->code != EINVAL)
        return -1;
    if (rows.count > most - report->bad_rows)
        return error_wrap(err, "more rows do not fit than bad-rows=%" PRId64 " allows", most);
    report->bad_rows += rows.count;
    if (report->reasons.count < MOST_REASONS)
        strings_add(&report->reasons, err->message);
    if (!report->set_aside) {
        report->set_aside = spool_new();
        if (rows.header.size && add_line(report->set_aside, rows.header, err) < 0)
            return -1;
    }
    return add_line(report->set_aside, rows.text, err);
}
