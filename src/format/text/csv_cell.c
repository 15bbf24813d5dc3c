#include "format/text/csv_cell.h"

#include <inttypes.h>

#include "model/moment_text.h"
#include "model/number_parse.h"

static const char DOUBT[] =
    "its separator may mark decimals or thousands; write the number without "
    "thousands separators, and with more or fewer than three decimals";

void cell_reader_free(struct cell_reader *reader)
{
    buffer_free(&reader->scratch);
}

static size_t count_digits(const char *at, const char *end)
{
    size_t count = 0;
    while (at + count < end && is_digit(at[count]))
        count++;
    return count;
}

/* Appends the digits of the groups of three from `at` to the decimal mark, if they are such. */
static bool add_thousands(struct buffer *out, const char *at, const char *mark)
{
    /* The last two are no-break spaces. */
    const char *const gaps[] = {*mark == '.' ? "," : ".", " ", "'", "\xc2\xa0", "\xe2\x80\xaf"};
    for (size_t i = 0; i < COUNT_OF(gaps); i++) {
        struct slice gap = slice_of(gaps[i]);
        const char *start = at;
        for (; slice_starts_with((struct slice){at, mark - at}, gap); at += gap.size + 3) {
            if (count_digits(at + gap.size, mark) != 3)
                return false;
            buffer_add(out, at + gap.size, 3);
        }
        if (at > start)
            break;
    }
    return at == mark;
}

struct local_number local_number_read(struct slice text, struct buffer *scratch)
{
    struct local_number number = {.text = slice_trim(text), .mark = MARK_NONE};
    if (!number.text.size)
        return number;
    const char *start = number.text.data, *end = start + number.text.size, *mark = end - 1;
    while (mark > start && *mark != '.' && *mark != ',')
        mark--;
    size_t decimals = count_digits(mark + 1, end);
    if ((*mark != '.' && *mark != ',') || !decimals)
        return number;
    const char *first = start + (*start == '-' || *start == '+');
    size_t leading = count_digits(first, mark);
    bool grouped = first + leading < mark;
    bool may_group = leading >= 1 && leading <= 3 && *first != '0';
    if (grouped || *mark == ',') {
        scratch->size = 0;
        buffer_add(scratch, start, first + leading - start);
        if (grouped && (!may_group || !add_thousands(scratch, first + leading, mark)))
            return number;
        buffer_add_char(scratch, '.');
        buffer_add(scratch, mark + 1, end - mark - 1);
        number.text = buffer_slice(scratch);
    }
    number.mark = *mark == '.' ? MARK_POINT : MARK_COMMA;
    number.doubtful = !grouped && may_group && decimals == 3 && end - mark == 4;
    return number;
}

static int read_local_number(struct cell_reader *reader, struct value *out, const struct type *type,
                             struct slice text, struct cell_place place, struct error *err)
{
    struct local_number number = local_number_read(text, &reader->scratch);
    if (reader->separator == ',' && number.mark == MARK_COMMA)
        number = (struct local_number){.text = text, .mark = MARK_NONE};
    const char *problem = number.doubtful && value_class_of(type) == VALUE_INTEGER
                              ? DOUBT
                              : value_try_parse(out, type, number.text, NULL);
    if (problem)
        return value_refuse(type, text, problem, err);
    if (number.mark == MARK_NONE)
        return 0;
    if (!number.doubtful)
        reader->mark_seen[number.mark] = true;
    else if (!reader->first_doubt[number.mark].place.line)
        reader->first_doubt[number.mark] = (struct doubt){place, excerpt_of(text)};
    return 0;
}

int cell_read(struct cell_reader *reader, struct value *out, const struct type *type,
              struct slice text, struct cell_place place, struct error *err)
{
    if (reader->separator != ',' && type_is_number(type))
        return read_local_number(reader, out, type, text, place, err);
    const char *problem = value_try_parse(out, type, text, &reader->scratch);
    if (problem && type_is_number(type))
        return read_local_number(reader, out, type, text, place, err);
    return problem ? value_refuse(type, text, problem, err) : 0;
}

int cell_reader_check(const struct cell_reader *reader, bool last, struct error *err)
{
    enum decimal_mark usual = reader->separator == ';' ? MARK_COMMA : MARK_POINT;
    for (enum decimal_mark mark = 0; mark < MARK_NONE; mark++) {
        const struct doubt *doubt = &reader->first_doubt[mark];
        if (doubt->place.line &&
            (reader->mark_seen[!mark] || (last && mark != usual && !reader->mark_seen[mark])))
            return error_set(err, EINVAL, "line %" PRId64 ", column %zu: %s is ambiguous: %s",
                             doubt->place.line, doubt->place.column, doubt->value.text, DOUBT);
    }
    return 0;
}

bool cell_is_boolean(struct slice text)
{
    static const struct type boolean = {.kind = TYPE_BOOLEAN};
    struct value value;
    /* The other words for the two are shorter. */
    return (text.size == 4 || text.size == 5) && !value_try_parse(&value, &boolean, text, NULL);
}

bool cell_looks_like_value(struct slice text)
{
    SCOPED(buffer_free) struct buffer scratch = {0};
    struct numeral numeral;
    struct moment moment;
    text = slice_trim(text);
    const char *problem = moment_scan(&moment, text);
    return !problem || problem == MOMENT_AMBIGUOUS || cell_is_boolean(text) ||
           numeral_scan(&numeral, local_number_read(text, &scratch).text);
}
