/* Finds the header of a CSV that makes a new table. */
#include <inttypes.h>

#include "format/text/csv_cell.h"
#include "format/text/csv_search.h"

/* How a line would do as the header of a new table. */
struct guess {
    struct csv_dialect dialect;
    size_t width;
    bool next_agrees;     /* the record after it is as wide */
    bool next_has_value;  /* and has a number, a date or the like */
    bool next_fills_gaps; /* and has words below fields of this line that are empty */
    bool is_prose; /* only this line has spaces after its separators, and the next is all words */
    size_t first_value; /* the first field that is hardly a name; else `width` */
};

#define YEAR_WITNESSES 20

static bool is_year(struct slice text, int64_t *year)
{
    return slice_to_int64(slice_trim(text), year) && *year >= 1800 && *year <= 2200;
}

/* The years in `country,2024,2025` are names. */
static bool is_year_in_run(const struct csv_record *record, size_t index)
{
    int64_t year, other;
    if (!is_year(record->fields.items[index].text, &year))
        return false;
    for (size_t i = index ? index - 1 : 0; i <= index + 1 && i < record->fields.count; i++)
        if (slice_to_int64(record->fields.items[i].text, &other) &&
            (other == year - 1 || other == year + 1))
            return true;
    return false;
}

static size_t find_first_value(const struct csv_record *record)
{
    size_t i = 0;
    for (; i < record->fields.count; i++) {
        const struct csv_field *field = &record->fields.items[i];
        if (!field->quoted && cell_looks_like_value(field->text) && !is_year_in_run(record, i))
            break;
    }
    return i;
}

/* A year is a name too, if the first rows below have values there and none of them is a year. */
static int find_first_value_over_rows(struct csv_search *search, struct slice text, char separator,
                                      size_t *first_value)
{
    const struct csv_record *record = &search->record;
    size_t width = record->fields.count;
    enum { NAME, UNTRIED_YEAR, VALUE };
    AUTO(free) char *roles = mem_zalloc(width, 1);
    AUTO(free) bool *years = mem_zalloc(width, sizeof *years);
    int64_t year;
    for (size_t i = *first_value; i < width; i++) {
        const struct csv_field *field = &record->fields.items[i];
        if (field->quoted || !cell_looks_like_value(field->text) || is_year_in_run(record, i))
            continue;
        if (!is_year(field->text, &year))
            return NO;
        years[i] = true;
        roles[i] = UNTRIED_YEAR;
    }
    struct csv_position next = {.rest = slice_after(text, record->size)};
    for (int rows = 0; rows < YEAR_WITNESSES; rows++) {
        int found = csv_find_filled_line(search, &next);
        if (found == YES)
            found = csv_try_scan(search, next.rest, separator);
        if (found == NEED_MORE)
            return NEED_MORE;
        if (found == NO)
            break;
        for (size_t i = 0; i < MIN(width, record->fields.count); i++) {
            struct slice below = slice_trim(record->fields.items[i].text);
            if (years[i] && below.size && roles[i] != VALUE)
                roles[i] = is_year(below, &year) ? VALUE : NAME;
        }
        next.rest = slice_after(next.rest, record->size);
    }
    while (*first_value < width && roles[*first_value] == NAME)
        ++*first_value;
    return YES;
}

/* The first field does not count: it is empty above the row names of pandas and R. */
static bool has_gaps(const struct csv_record *record)
{
    for (size_t i = 1; i < record->fields.count; i++)
        if (!record->fields.items[i].text.size)
            return true;
    return false;
}

/* Whether the record after the one just scanned from `text` has as many fields. */
static int next_agrees(struct csv_search *search, struct slice text, char separator,
                       bool skips_bare)
{
    size_t width = search->record.fields.count;
    struct csv_position next = {.rest = slice_after(text, search->record.size)};
    int found;
    while ((found = csv_find_filled_line(search, &next)) == YES && skips_bare &&
           csv_line_is_bare(next.line))
        csv_pass_line(&next);
    if (found == YES)
        found = csv_try_scan(search, next.rest, separator);
    return found == YES ? search->record.fields.count == width : found;
}

/* NEED_MORE leaves in `guess` what the line tells by itself, if only one separator splits it. */
static int guess_header(struct csv_search *search, struct slice text, struct guess *guess)
{
    *guess = (struct guess){.dialect = csv_dialect_of(search, search->separators[0], false),
                            .width = 1,
                            .first_value = 1};
    size_t splitting = 0;
    bool waits = false;
    for (const char *separator = search->separators; *separator; separator++) {
        int scanned = csv_try_scan(search, text, *separator);
        if (scanned == NEED_MORE) {
            guess->first_value = guess->width;
            return NEED_MORE;
        }
        size_t width = search->record.fields.count;
        if (!scanned || (width == 1 && separator != search->separators))
            continue;
        struct guess other = {
            .dialect = csv_dialect_of(search, *separator, csv_is_spaced(&search->record)),
            .width = width,
            .first_value = find_first_value(&search->record)};
        bool had_gaps = has_gaps(&search->record);
        if (other.first_value < width && !search->options->header) {
            if (find_first_value_over_rows(search, text, *separator, &other.first_value) ==
                NEED_MORE) {
                guess->first_value = guess->width;
                return NEED_MORE;
            }
            csv_try_scan(search, text, *separator);
        }
        int agrees = width > 1 ? next_agrees(search, text, *separator, had_gaps) : NO;
        other.next_agrees = agrees == YES;
        other.next_has_value = other.next_agrees && find_first_value(&search->record) < width;
        bool next_is_words =
            other.next_agrees && !other.next_has_value && !has_gaps(&search->record);
        other.next_fills_gaps = had_gaps && next_is_words;
        other.is_prose =
            other.dialect.skips_spaces && next_is_words && !csv_is_spaced(&search->record);
        waits |= agrees == NEED_MORE;
        splitting += width > 1;
        /* Commas lose a tie, as names and numbers hold them more often than the others. */
        size_t to_beat = guess->width - (guess->dialect.separator == ',');
        if (width == 1 || other.next_agrees > guess->next_agrees ||
            (other.next_agrees == guess->next_agrees && width > to_beat))
            *guess = other;
    }
    if (waits && splitting > 1)
        guess->first_value = guess->width;
    return waits ? NEED_MORE : YES;
}

static int refuse_nameless(struct csv_search *search, const struct csv_position *at,
                           const struct guess *guess, struct error *err)
{
    csv_try_scan(search, at->rest, guess->dialect.separator);
    error_fill(err, EINVAL,
               "%s looks like a value, but a new table needs a header; put the column names "
               "first, or give header=yes if these are names, or header=no if there are none",
               excerpt_of(search->record.fields.items[guess->first_value].text).text);
    return csv_locate(at->number, guess->first_value, NULL, err);
}

static int settle_on(struct csv_head *head, const struct csv_position *at,
                     const struct guess *guess, struct error *err)
{
    if (guess->next_fills_gaps)
        return error_set(err, EINVAL,
                         "line %" PRId64 ": %s is ambiguous, as it may be the header or headings "
                         "above it; give skip=%" PRId64
                         " or header=yes, or give every column a name",
                         at->number, excerpt_of(at->line).text, at->number);
    head->dialect = guess->dialect;
    return csv_settle(head, at, true);
}

/* A name above `a|b` and `c|d`, or `Doe, Jane` and `Roe, Al`, may head one column that holds them.
 */
static bool may_name_only_column(struct slice title, struct csv_dialect below)
{
    bool is_word = !memchr(title.data, ' ', title.size);
    return !memchr(title.data, below.separator, title.size) &&
           (below.skips_spaces || (is_word && below.separator != ','));
}

/* The lines that were passed over. */
struct titles {
    size_t count;
    size_t padded;  /* with empty fields, to the width of the next line */
    bool has_bare;  /* one has nothing but separators */
    bool has_prose; /* one is as wide as the header */
};

static int settle_below_titles(struct csv_head *head, const struct csv_position *first,
                               const struct csv_position *at, const struct guess *guess,
                               struct titles titles, struct error *err)
{
    bool has_blank_line = at->number > first->number + (int64_t)titles.count;
    const char *doubt = NULL;
    if (titles.has_prose && !(has_blank_line && guess->next_has_value))
        doubt = "the header; remove a title, or the spaces after a header's separators";
    else if (has_blank_line || guess->next_has_value)
        doubt = NULL;
    else if (may_name_only_column(first->line, guess->dialect))
        doubt = "the only column's name; put a blank line below a title, or values in quotes";
    else if (titles.padded > 1 && !titles.has_bare)
        doubt = "the header; put a blank line below titles, or give every column a name";
    if (doubt)
        return error_set(err, EINVAL,
                         "line %" PRId64 ": %s is ambiguous, as it may be a title or %s, or say "
                         "which with skip=%" PRId64 " or header=yes",
                         first->number, excerpt_of(first->line).text, doubt, at->number - 1);
    return settle_on(head, at, guess, err);
}

int csv_guess_head(struct csv_head *head, struct csv_search *search, struct csv_position first,
                   struct error *err)
{
    int found = csv_find_filled_line(search, &first);
    if (found != YES)
        return found == NO ? error_set(err, EINVAL, "the input has neither a header nor rows") : 0;
    struct guess guess;
    if (search->options->header) {
        if (guess_header(search, first.rest, &guess) == NEED_MORE)
            return 0;
        head->dialect = guess.dialect;
        return csv_settle(head, &first, search->options->header == HEADER_YES);
    }
    struct csv_position at = first;
    struct titles titles = {0};
    for (; found == YES && titles.count < CSV_MOST_TITLES;
         found = csv_find_filled_line(search, &at)) {
        found = guess_header(search, at.rest, &guess);
        if (!csv_may_be_title(search, at.line,
                              guess.next_agrees && !guess.is_prose ? guess.width : 0)) {
            if (at.number == first.number)
                break;
            if (found == YES && guess.next_agrees && guess.first_value == guess.width)
                return settle_below_titles(head, &first, &at, &guess, titles, err);
            if (found == YES)
                break;
        }
        if (found == NEED_MORE)
            return 0;
        titles.count++;
        titles.padded += guess.next_agrees;
        titles.has_bare |= csv_line_is_bare(at.line);
        titles.has_prose |= guess.is_prose;
        csv_pass_line(&at);
    }
    if (found == NEED_MORE && at.number != first.number)
        return 0;
    found = guess_header(search, first.rest, &guess);
    if (guess.first_value < guess.width)
        return refuse_nameless(search, &first, &guess, err);
    return found == NEED_MORE ? 0 : settle_on(head, &first, &guess, err);
}
