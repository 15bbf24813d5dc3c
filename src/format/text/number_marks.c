#include "format/text/number_marks.h"

static size_t count_digits(const char *at, const char *end)
{
    size_t count = 0;
    while (at + count < end && is_digit(at[count]))
        count++;
    return count;
}

/* Appends the digits of the groups of three from `at` to `end`, if they are such. */
static bool add_thousands(struct buffer *out, const char *at, const char *end)
{
    /* The last three are a typographic apostrophe and no-break spaces. */
    static const char *const gaps[] = {",",        ".",           " ", "'", "\xe2\x80\x99",
                                       "\xc2\xa0", "\xe2\x80\xaf"};
    for (size_t i = 0; i < COUNT_OF(gaps); i++) {
        struct slice gap = slice_of(gaps[i]);
        const char *start = at;
        for (; slice_starts_with((struct slice){at, end - at}, gap); at += gap.size + 3) {
            if (count_digits(at + gap.size, end) != 3)
                return false;
            buffer_add(out, at + gap.size, 3);
        }
        if (at > start)
            break;
    }
    return at == end;
}

struct local_number local_number_read(struct slice text, struct buffer *scratch)
{
    const struct local_number plain = {.text = slice_trim(text), .mark = MARK_NONE};
    if (!plain.text.size)
        return plain;
    const char *start = plain.text.data, *end = start + plain.text.size;
    const char *first = start + (*start == '-' || *start == '+');
    const char *gap = first + count_digits(first, end), *mark = end - 1;
    if (gap == end)
        return plain;
    while (mark > gap && *mark != '.' && *mark != ',')
        mark--;
    if ((*mark != '.' && *mark != ',') || (mark > gap && *mark == *gap))
        mark = end;
    size_t decimals = mark < end ? count_digits(mark + 1, end) : 0;
    bool may_group = gap > first && gap - first <= 3 && *first != '0';
    if ((mark < end && !decimals) || (gap < mark && !may_group))
        return plain;
    struct local_number number = {.text = plain.text, .is_whole = mark == end};
    if (gap < mark || *mark == ',') {
        scratch->size = 0;
        buffer_add(scratch, start, gap - start);
        if (!add_thousands(scratch, gap, mark))
            return plain;
        if (mark < end) {
            buffer_add_char(scratch, '.');
            buffer_add(scratch, mark + 1, end - mark - 1);
        }
        number.text = buffer_slice(scratch);
    }
    if (gap < mark)
        number.gap = *gap;
    if (number.is_whole)
        number.mark = *gap == ',' ? MARK_POINT : *gap == '.' ? MARK_COMMA : MARK_NONE;
    else
        number.mark = *mark == '.' ? MARK_POINT : MARK_COMMA;
    number.doubtful = !number.gap && may_group && decimals == 3 && end - mark == 4;
    return number;
}

struct slice local_number_as_thousands(struct local_number number, struct buffer *scratch)
{
    char digits[sizeof "-123.456"];
    size_t before = number.text.size - 4;
    memcpy(mempcpy(digits, number.text.data, before), number.text.data + before + 1, 3);
    scratch->size = 0;
    buffer_add(scratch, digits, before + 3);
    return buffer_slice(scratch);
}

void mark_evidence_add(struct mark_evidence *evidence, struct local_number number)
{
    struct slice text = number.text;
    int64_t integer;
    if (number.doubtful) {
        evidence->has_doubt[number.mark] = true;
        evidence->has_uneven_doubt |= memcmp(text.data + text.size - 3, "000", 3) != 0;
    } else if (number.mark != MARK_NONE) {
        evidence->shows[number.mark] = true;
    } else if (!evidence->has_small_integer && text.size <= 4 && slice_to_int64(text, &integer)) {
        evidence->has_small_integer = llabs(integer) < 1000;
    }
}

/* The column counts most, then the rest of the file, then what is usual with its separator. */
enum mark_meaning mark_settle(const struct mark_evidence *column, struct mark_setting setting,
                              enum decimal_mark mark)
{
    bool shown = column->shows[mark], other_shown = column->shows[!mark];
    if (shown || other_shown)
        return shown == other_shown ? MEANS_EITHER : shown ? MEANS_DECIMALS : MEANS_THOUSANDS;
    bool is_usual = mark == (setting.separator == ';' ? MARK_COMMA : MARK_POINT);
    bool is_among_integers = setting.is_integer || column->has_small_integer;
    if (setting.file_shows[mark])
        return setting.file_shows[!mark] ? MEANS_EITHER : MEANS_DECIMALS;
    if (setting.file_shows[!mark])
        return !is_usual || is_among_integers ? MEANS_THOUSANDS : MEANS_EITHER;
    if (setting.separator == ',')
        return is_usual ? MEANS_DECIMALS : is_among_integers ? MEANS_THOUSANDS : MEANS_EITHER;
    if (setting.is_integer)
        return !is_usual && column->has_uneven_doubt ? MEANS_THOUSANDS : MEANS_EITHER;
    return is_usual ? MEANS_DECIMALS : MEANS_EITHER;
}
