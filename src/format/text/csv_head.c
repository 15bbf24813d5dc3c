/*
 * Every choice here rests on whole lines alone, tried in a fixed order, so it comes out the same
 * however the text arrives. Lines are passed over as titles only when a header follows them.
 */
#include "format/text/csv_head.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "format/text/csv_cell.h"
#include "model/number_parse.h"

enum { NO, YES, NEED_MORE };

/* A line, and the text from it on. */
struct position {
    struct slice line, rest;
    int64_t number;
};

struct search {
    const struct type *columns;
    bool last;
    char separators[5]; /* the candidates, the likeliest first */
    bool trusts_first;  /* it wins a tie */
    struct csv_record record;
};

static void search_free(struct search *search)
{
    csv_record_free(&search->record);
}

static struct slice slice_after(struct slice text, size_t count)
{
    return (struct slice){text.data + count, text.size - count};
}

/* Sets `line`. NO at the end of the input. */
static int find_line(const struct search *search, struct position *at)
{
    const char *data = at->rest.data;
    size_t size = 0;
    while (size < at->rest.size && data[size] != '\n' && data[size] != '\r')
        size++;
    at->line = (struct slice){data, size};
    if (!search->last &&
        (size == at->rest.size || (size + 1 == at->rest.size && data[size] == '\r')))
        return NEED_MORE;
    return at->rest.size ? YES : NO;
}

static void pass_line(struct position *at)
{
    struct slice rest = slice_after(at->rest, at->line.size);
    at->rest = slice_after(rest, slice_starts_with(rest, SLICE("\r\n")) ? 2 : rest.size > 0);
    at->number++;
}

static int find_filled_line(const struct search *search, struct position *at)
{
    int found;
    while ((found = find_line(search, at)) == YES && !slice_trim(at->line).size)
        pass_line(at);
    return found;
}

/* Fills in the search's record. NO if the text is malformed with this separator. */
static int scan(struct search *search, struct slice text, char separator)
{
    struct error ignored;
    int result = csv_scan(&search->record, (struct csv_dialect){separator, true}, text,
                          search->last, &ignored);
    return result < 0 ? NO : result ? YES : NEED_MORE;
}

/* `a, b, c` has a space after every separator, which then belongs to no value. */
static bool is_spaced(const struct csv_record *record)
{
    bool spaced = record->fields.count > 1;
    for (size_t i = 1; i < record->fields.count; i++)
        spaced &= record->fields.items[i].padded;
    return spaced;
}

static bool is_separator(char byte)
{
    return byte == ',' || byte == ';' || byte == '\t' || byte == '|';
}

/*
 * A title is words in the first cell alone. It may have the commas of prose, unless they give it
 * the `width` of a row. A line of bare separators counts too.
 */
static bool is_title(struct slice line, size_t width)
{
    while (line.size && (is_separator(line.data[line.size - 1]) || line.data[line.size - 1] == ' '))
        line.size--;
    if (!line.size)
        return true;
    bool quoted = false, has_words = false;
    size_t commas = 0;
    for (size_t i = 0; i < line.size; i++) {
        unsigned char byte = line.data[i];
        quoted ^= byte == '"';
        has_words |= byte >= 0x80 || isalpha(byte);
        if (quoted || !is_separator((char)byte))
            continue;
        if (byte != ',' || line.data[i + 1] != ' ' || is_digit(line.data[0]))
            return false;
        commas++;
    }
    return has_words && !quoted && (!commas || commas + 1 != width);
}

struct csv_spare_name csv_spare_name(size_t index)
{
    struct csv_spare_name name;
    snprintf(name.text, sizeof name.text, "column%zu", index + 1);
    return name;
}

int csv_match_name(const struct type *columns, struct slice name, size_t index, struct error *err)
{
    if (index < columns->field_count && slice_is(name, columns->fields[index].name))
        return (int)index;
    int found = type_match_name(columns, name, err);
    if (found < 0 && !slice_trim(name).size)
        return type_index_of_name(columns, csv_spare_name(index).text);
    return found;
}

struct name_count {
    size_t known, unknown;
};

/* With `quick`, stops at the first name that is not a column's. */
static struct name_count count_names(const struct search *search, bool quick)
{
    struct name_count count = {0};
    struct error ignored;
    for (size_t i = 0; i < search->record.fields.count && !(quick && count.unknown); i++) {
        struct slice name = search->record.fields.items[i].text;
        if (csv_match_name(search->columns, name, i, &ignored) >= 0)
            count.known++;
        else
            count.unknown += slice_trim(name).size > 0;
    }
    return count;
}

/* Whether the line holds nothing but names of columns. */
static int try_header(struct search *search, struct slice text, struct csv_dialect *dialect)
{
    for (const char *separator = search->separators; *separator; separator++) {
        int scanned = scan(search, text, *separator);
        if (scanned == NEED_MORE)
            return NEED_MORE;
        struct name_count count = scanned ? count_names(search, true) : (struct name_count){0};
        if (count.known && !count.unknown) {
            *dialect = (struct csv_dialect){*separator, is_spaced(&search->record)};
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

static bool record_fits(const struct search *search, char separator)
{
    SCOPED(cell_reader_free) struct cell_reader cells = {.separator = separator};
    for (size_t i = 0; i < search->record.fields.count; i++) {
        const struct type *type = &search->columns->fields[i].type;
        const struct csv_field *field = &search->record.fields.items[i];
        struct value value;
        struct error ignored;
        if (!type_is_nested(type) && !cell_is_null(type, field) &&
            cell_read(&cells, &value, type, field->text, (struct cell_place){0}, &ignored) < 0)
            return false;
    }
    return true;
}

/* How well a line reads as a row of all the columns. */
struct row_fit {
    struct csv_dialect dialect; /* the best */
    size_t fitting;             /* separators that give a valid row */
};

static int try_row(struct search *search, struct slice text, struct row_fit *fit)
{
    size_t best = 0, width = search->columns->field_count;
    for (const char *separator = search->separators; *separator; separator++) {
        int scanned = scan(search, text, *separator);
        if (scanned == NEED_MORE)
            return NEED_MORE;
        size_t count = search->record.fields.count;
        bool fits = scanned && count == width && record_fits(search, *separator);
        size_t score = fits ? SIZE_MAX : count == width ? SIZE_MAX - 1 : count + !scanned;
        if (score > best) {
            best = score;
            fit->dialect = (struct csv_dialect){*separator, is_spaced(&search->record)};
        }
        fit->fitting += fits;
        if (width == 1 || (fits && search->trusts_first && separator == search->separators))
            break;
    }
    return fit->fitting ? YES : NO;
}

/* Whether the line has any column's name. Its separator gives the most, or else the most fields. */
static bool resembles_header(struct search *search, struct slice text, struct csv_dialect *dialect)
{
    struct name_count best = {0};
    for (const char *separator = search->separators; *separator; separator++) {
        if (scan(search, text, *separator) != YES)
            continue;
        struct name_count count = count_names(search, false);
        if (count.known > best.known ||
            (count.known == best.known && count.unknown > best.unknown)) {
            best = count;
            *dialect = (struct csv_dialect){*separator, is_spaced(&search->record)};
        }
    }
    return best.known;
}

static int settle(struct csv_head *head, const struct position *at, bool has_header)
{
    head->rest = at->rest;
    head->line = at->number;
    head->has_header = has_header;
    return 1;
}

/*
 * There is no header. `start` is the top, and `stop` the first line that is no title. What is not a
 * valid row is read as a header or as a row, whichever it comes closer to, to fail with the cause.
 */
static int find_without_header(struct csv_head *head, struct search *search, struct position start,
                               const struct position *stop, struct error *err)
{
    struct position first = start;
    bool has_line = find_filled_line(search, &first) == YES;
    bool allowed = has_typed_column(search->columns), is_single = search->columns->field_count == 1;
    if (!has_line && !(allowed && is_single && start.rest.size))
        return error_set(err, EINVAL, "the input has neither a header nor rows");
    struct row_fit fit = {.dialect = head->dialect};
    if (allowed && has_line && try_row(search, first.rest, &fit) == NEED_MORE)
        return 0;
    if (fit.fitting > 1)
        return error_set(err, EINVAL,
                         "line %" PRId64 ": %s is ambiguous, as it reads with more than one "
                         "separator; put a header above it",
                         first.number, excerpt_of(first.line).text);
    const struct position *header = stop->rest.size ? stop : &first;
    if (has_line && !fit.fitting &&
        (resembles_header(search, header->rest, &head->dialect) || !allowed))
        return settle(head, header, true);
    head->dialect = fit.dialect;
    return settle(head, &start, false);
}

static int find_for_table(struct csv_head *head, struct search *search, struct position start,
                          struct error *err)
{
    size_t width = search->columns->field_count, fixed_titles = head->title_count;
    struct position at = start;
    int found;
    for (; (found = find_filled_line(search, &at)) == YES; pass_line(&at)) {
        if ((found = try_header(search, at.rest, &head->dialect)) == YES)
            return settle(head, &at, true);
        if (found == NEED_MORE || width == 1 || head->title_count >= CSV_MOST_TITLES ||
            !is_title(at.line, width))
            break;
        head->titles[head->title_count++] = at.line;
    }
    head->title_count = fixed_titles;
    return found == NEED_MORE ? 0 : find_without_header(head, search, start, &at, err);
}

/* How a line would do as the header of a new table. */
struct guess {
    struct csv_dialect dialect;
    size_t width;
    bool next_agrees;   /* the record after it is as wide */
    size_t first_value; /* the first field that is hardly a name; else `width` */
};

/* The years in `country,2024,2025` are names. */
static bool is_year_in_run(const struct csv_record *record, size_t index)
{
    int64_t year, other;
    if (!slice_to_int64(record->fields.items[index].text, &year) || year < 1800 || year > 2200)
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

/* Whether the record after the one just scanned from `text` has as many fields. */
static int next_agrees(struct search *search, struct slice text, char separator)
{
    size_t width = search->record.fields.count;
    struct position next = {.rest = slice_after(text, search->record.size)};
    int found = find_filled_line(search, &next);
    if (found == YES)
        found = scan(search, next.rest, separator);
    return found == YES ? search->record.fields.count == width : found;
}

/* NEED_MORE leaves in `guess` what the line tells by itself, if only one separator splits it. */
static int guess_header(struct search *search, struct slice text, struct guess *guess)
{
    *guess =
        (struct guess){.dialect = {search->separators[0], false}, .width = 1, .first_value = 1};
    size_t splitting = 0;
    bool waits = false;
    for (const char *separator = search->separators; *separator; separator++) {
        int scanned = scan(search, text, *separator);
        if (scanned == NEED_MORE) {
            guess->first_value = guess->width;
            return NEED_MORE;
        }
        size_t width = search->record.fields.count;
        if (!scanned || (width == 1 && separator != search->separators))
            continue;
        struct guess other = {{*separator, is_spaced(&search->record)},
                              width,
                              false,
                              find_first_value(&search->record)};
        int agrees = width > 1 ? next_agrees(search, text, *separator) : NO;
        other.next_agrees = agrees == YES;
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

static int refuse_nameless(struct search *search, const struct position *at,
                           const struct guess *guess, struct error *err)
{
    scan(search, at->rest, guess->dialect.separator);
    error_fill(err, EINVAL,
               "%s looks like a value, but a new table needs a header; put the column names "
               "first, in quotes if they look like values",
               excerpt_of(search->record.fields.items[guess->first_value].text).text);
    return csv_locate(at->number, guess->first_value, NULL, err);
}

static int find_for_new_table(struct csv_head *head, struct search *search, struct position first,
                              struct error *err)
{
    int found = find_filled_line(search, &first);
    if (found != YES)
        return found == NO ? error_set(err, EINVAL, "the input has neither a header nor rows") : 0;
    size_t fixed_titles = head->title_count;
    struct guess guess;
    struct position at = first;
    for (; found == YES && head->title_count < CSV_MOST_TITLES;
         found = find_filled_line(search, &at)) {
        found = guess_header(search, at.rest, &guess);
        if (!is_title(at.line, guess.next_agrees ? guess.width : 0)) {
            if (at.number == first.number)
                break;
            if (found == YES && guess.next_agrees && guess.first_value == guess.width) {
                head->dialect = guess.dialect;
                return settle(head, &at, true);
            }
            if (found == YES)
                break;
        }
        if (found == NEED_MORE)
            return 0;
        head->titles[head->title_count++] = at.line;
        pass_line(&at);
    }
    if (found == NEED_MORE && at.number != first.number)
        return 0;
    head->title_count = fixed_titles;
    found = guess_header(search, first.rest, &guess);
    if (guess.first_value < guess.width)
        return refuse_nameless(search, &first, &guess, err);
    head->dialect = guess.dialect;
    return found == NEED_MORE ? 0 : settle(head, &first, true);
}

/* Excel's `sep=;`, or 0. */
static char declared_separator(struct slice line)
{
    if (line.size == 7 && line.data[0] == '"' && line.data[6] == '"')
        line = (struct slice){line.data + 1, 5};
    if (line.size < 5 || !slice_starts_with(line, SLICE("sep=")))
        return 0;
    char separator = line.data[4];
    for (size_t i = 5; i < line.size; i++)
        if (line.data[i] != separator)
            return 0;
    return separator == '\t' || (ispunct((unsigned char)separator) && separator != '"') ? separator
                                                                                        : 0;
}

int csv_head_find(struct csv_head *head, const struct row_target *target, struct slice text,
                  bool last, struct error *err)
{
    SCOPED(search_free)
    struct search search = {
        .columns = target->columns, .last = last, .trusts_first = target->prefers_tabs};
    stpcpy(search.separators, target->prefers_tabs ? "\t,;|" : ",\t;|");
    struct position start = {.rest = text, .number = 1};
    if (find_line(&search, &start) == NEED_MORE)
        return 0;
    *head = (struct csv_head){0};
    char declared = declared_separator(start.line);
    if (declared) {
        search.separators[0] = declared;
        search.separators[1] = '\0';
        head->titles[head->title_count++] = start.line;
        pass_line(&start);
    }
    head->dialect.separator = search.separators[0];
    return target->columns ? find_for_table(head, &search, start, err)
                           : find_for_new_table(head, &search, start, err);
}
