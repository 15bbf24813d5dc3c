/* Lines are passed over as titles only when a header follows them. */
#include "format/text/csv_head.h"

#include <ctype.h>
#include <inttypes.h>

#include "format/text/column_names.h"
#include "format/text/csv_cell.h"
#include "format/text/csv_search.h"

struct name_count {
    size_t known, unknown;
};

/* With `quick`, stops at the first name that is not a column's. */
static struct name_count count_names(const struct csv_search *search, bool quick)
{
    struct name_count count = {0};
    for (size_t i = 0; i < search->record.fields.count && !(quick && count.unknown); i++) {
        struct slice name = search->record.fields.items[i].text;
        if (column_name_match(search->columns, name, i, NULL) >= 0)
            count.known++;
        else
            count.unknown += slice_trim(name).size > 0;
    }
    return count;
}

/* Whether the line holds nothing but names of columns. */
static int try_header(struct csv_search *search, struct slice text, struct csv_dialect *dialect)
{
    for (const char *separator = search->separators; *separator; separator++) {
        int scanned = csv_try_scan(search, text, *separator);
        if (scanned == NEED_MORE)
            return NEED_MORE;
        struct name_count count = scanned ? count_names(search, true) : (struct name_count){0};
        if (count.known && !count.unknown) {
            *dialect = csv_dialect_of(search, *separator, csv_is_spaced(&search->record));
            return YES;
        }
    }
    return NO;
}

/* Only such a column is sure to refuse a misspelt header. */
static bool has_typed_column(const struct type *columns)
{
    for (size_t i = 0; i < columns->field_count; i++) {
        enum type_kind kind = columns->fields[i].type.kind;
        if (kind != TYPE_STRING && kind != TYPE_BINARY && kind != TYPE_FIXED)
            return true;
    }
    return false;
}

/* A row that passes only as `NA` or `03/04/2026` do counts when no other reading is left. */
enum fit { FITS_NOT, FITS_LOOSELY, FITS };

static enum fit record_fit(const struct csv_search *search, char separator)
{
    const struct read_options *options = search->options;
    size_t count = search->record.fields.count, width = search->columns->field_count;
    if (count > width || (count < width && !options->short_rows))
        return FITS_NOT;
    SCOPED(cell_reader_free)
    struct cell_reader cells = {.options = options, .separator = separator};
    for (size_t i = 0; i < count; i++) {
        const struct type *type = &search->columns->fields[i].type;
        const struct csv_field *field = &search->record.fields.items[i];
        struct value value;
        struct error ignored;
        if (!type_is_nested(type) && !cell_is_null(type, field) &&
            !cell_is_stated_null(options, type, field) &&
            cell_read(&cells, &(struct column_habits){0}, &value, type, field->text, &ignored) < 0)
            return FITS_NOT;
    }
    return cells.was_open_to_doubt || count < width ? FITS_LOOSELY : FITS;
}

/* How well a line reads as a row of all the columns. */
struct row_fit {
    struct csv_dialect dialect; /* the best */
    enum fit fit;
    size_t ties; /* other separators that give as good a row */
};

static int try_row(struct csv_search *search, struct slice text, struct row_fit *best)
{
    size_t best_score = 0, width = search->columns->field_count;
    for (const char *separator = search->separators; *separator; separator++) {
        int scanned = csv_try_scan(search, text, *separator);
        if (scanned == NEED_MORE)
            return NEED_MORE;
        size_t count = search->record.fields.count;
        enum fit fit = scanned ? record_fit(search, *separator) : FITS_NOT;
        size_t score = count == width ? SIZE_MAX - FITS + fit : count + !scanned;
        best->ties += fit && score == best_score && count > 1;
        if (score > best_score) {
            best_score = score;
            *best = (struct row_fit){
                csv_dialect_of(search, *separator, csv_is_spaced(&search->record)), fit, 0};
        }
        if (width == 1 || (fit == FITS && search->trusts_first && separator == search->separators))
            break;
    }
    return best->fit == FITS ? YES : NO;
}

/* Whether the line has any column's name. Its separator gives the most, or else the most fields. */
static bool resembles_header(struct csv_search *search, struct slice text,
                             struct csv_dialect *dialect)
{
    struct name_count best = {0};
    for (const char *separator = search->separators; *separator; separator++) {
        if (csv_try_scan(search, text, *separator) != YES)
            continue;
        struct name_count count = count_names(search, false);
        if (count.known > best.known ||
            (count.known == best.known && count.unknown > best.unknown)) {
            best = count;
            *dialect = csv_dialect_of(search, *separator, csv_is_spaced(&search->record));
        }
    }
    return best.known;
}

/*
 * There is no header. `start` is the top, and `stop` the first line that is no title. What is not a
 * valid row is read as a header or as a row, whichever it comes closer to, to fail with the cause.
 */
static int find_without_header(struct csv_head *head, struct csv_search *search,
                               struct csv_position start, const struct csv_position *stop,
                               struct error *err)
{
    struct csv_position first = start;
    bool has_line = csv_find_filled_line(search, &first) == YES;
    enum header_choice stated = search->options->header;
    bool allowed = stated ? stated == HEADER_NO : has_typed_column(search->columns);
    bool is_single = search->columns->field_count == 1;
    if (!has_line && !(allowed && is_single && start.rest.size))
        return error_set(err, EINVAL, "the input has neither a header nor rows");
    struct row_fit fit = {.dialect = head->dialect};
    if (allowed && has_line && try_row(search, first.rest, &fit) == NEED_MORE)
        return 0;
    if (fit.ties)
        return error_set(err, EINVAL,
                         "line %" PRId64 ": %s is ambiguous, as it reads with more than one "
                         "separator; put a header above it, or give separator=",
                         first.number, excerpt_of(first.line).text);
    const struct csv_position *header = stop->rest.size && !is_single ? stop : &first;
    bool is_row = stated == HEADER_NO || fit.fit == FITS;
    if (has_line && !is_row && (resembles_header(search, header->rest, &head->dialect) || !allowed))
        return csv_settle(head, header, true);
    head->dialect = fit.dialect;
    return csv_settle(head, &start, false);
}

/*
 * `echo` hears only of a failed write, and while a line may be a title its verdict must wait for
 * the next. So a line that `is_alone` in its write must also be a comment, of no row's width.
 */
static int try_title(struct csv_search *search, const struct csv_position *at, bool is_alone)
{
    size_t width = search->columns->field_count;
    if (is_alone && at->line.data[0] != '#')
        return NO;
    if (width > 1 && csv_may_be_title(search, at->line, width))
        return YES;
    if (is_alone || !csv_is_title(at->line, 0))
        return NO;
    int is_row =
        has_typed_column(search->columns) ? try_row(search, at->rest, &(struct row_fit){0}) : NO;
    return is_row == NEED_MORE ? NEED_MORE : !is_row;
}

static int find_for_table(struct csv_head *head, struct csv_search *search,
                          struct csv_position start, bool first_is_alone, struct error *err)
{
    /* With one column, the values below a misspelt header would pass for more titles. */
    size_t titles_left = search->columns->field_count == 1 ? 1 : CSV_MOST_TITLES;
    struct csv_position at = start;
    int found;
    for (; (found = csv_find_filled_line(search, &at)) == YES; csv_pass_line(&at)) {
        if (search->options->header == HEADER_NO)
            break;
        if ((found = try_header(search, at.rest, &head->dialect)) == YES)
            return csv_settle(head, &at, true);
        if (found == NEED_MORE || !titles_left-- ||
            (found = try_title(search, &at, first_is_alone && at.number == 1)) != YES)
            break;
    }
    return found == NEED_MORE ? 0 : find_without_header(head, search, start, &at, err);
}

/* Excel's `sep=;`, or 0. */
static char declared_separator(struct slice line)
{
    if (line.size < 5 || !slice_starts_with(line, SLICE("sep=")))
        return 0;
    char separator = line.data[4];
    for (size_t i = 5; i < line.size; i++)
        if (line.data[i] != separator)
            return 0;
    return separator == '\t' || (ispunct((unsigned char)separator) && separator != '"') ? separator
                                                                                        : 0;
}

/* What Export-Csv of Windows PowerShell puts first. */
static bool is_type_line(struct slice line)
{
    return slice_starts_with(line, SLICE("#TYPE ")) && memchr(line.data, '.', line.size);
}

int csv_head_find(struct csv_head *head, const struct row_target *target, struct slice text,
                  int64_t line, bool last, struct error *err)
{
    SCOPED(csv_search_free)
    struct csv_search search = {.columns = target->columns,
                                .options = target->options,
                                .last = last,
                                .trusts_first = target->prefers_tabs};
    stpcpy(search.separators, target->prefers_tabs ? "\t,;|" : ",\t;|");
    struct csv_position start = {.rest = text, .number = line};
    if (csv_find_line(&search, &start) == NEED_MORE)
        return 0;
    if (!target->options->header &&
        (slice_starts_with(start.line, SLICE("```")) || slice_starts_with(start.line, SLICE("//"))))
        return error_set(err, EINVAL,
                         "line %" PRId64
                         ": %s is a code fence or a comment; remove it, or give skip=%" PRId64,
                         line, excerpt_of(start.line).text, line);
    *head = (struct csv_head){0};
    char declared = declared_separator(start.line);
    if (declared || target->options->separator) {
        search.separators[0] = target->options->separator ? target->options->separator : declared;
        search.separators[1] = '\0';
    }
    if (declared || is_type_line(start.line))
        csv_pass_line(&start);
    head->dialect = csv_dialect_of(&search, search.separators[0], false);
    if (!target->columns)
        return csv_guess_head(head, &search, start, err);
    return find_for_table(head, &search, start, target->first_line_is_alone, err);
}
