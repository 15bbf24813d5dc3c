#include "format/text/type_guess.h"

#include <float.h>

#include "format/text/csv_cell.h"
#include "model/moment_text.h"
#include "model/number_parse.h"

enum form {
    FORM_TEXT = 1 << 0,
    FORM_BOOLEAN = 1 << 1,
    FORM_LONG = 1 << 2,
    FORM_HUGE = 1 << 3, /* an integer past 64 bits */
    FORM_REAL = 1 << 4,
    FORM_NOT_FINITE = 1 << 5,
    FORM_DATE = 1 << 6,
    FORM_TIME = 1 << 7,
    FORM_TIMESTAMP = 1 << 8,
    FORM_TIMESTAMPTZ = 1 << 9,
    FORM_AMBIGUOUS_DATE = 1 << 10,

    FINITE_FORMS = FORM_LONG | FORM_HUGE | FORM_REAL,
    NUMBER_FORMS = FINITE_FORMS | FORM_NOT_FINITE,
};

static bool has_only(const struct type_guess *guess, unsigned forms)
{
    return guess->forms && !(guess->forms & ~forms);
}

/* Whether the nearest double prints as the same number. `numeral` is trimmed. */
static bool survives_double(const struct numeral *numeral, struct slice text)
{
    size_t length = numeral_length(numeral);
    if (length <= DBL_DIG && llabs(numeral->exponent) < DBL_MAX_10_EXP - DBL_DIG)
        return true;
    double nearest;
    if (length > DBL_DECIMAL_DIG || parse_real(text, false, &nearest))
        return false;
    struct short_decimal shown = shortest_decimal(nearest);
    return shown.digits == numeral->digits && shown.exponent == numeral->exponent;
}

/* 007, +49123 and 5. are codes and labels, whose spelling matters. */
static bool is_label(const struct numeral *numeral, struct slice text, bool is_integer)
{
    return (numeral->whole.size > 1 && numeral->whole.data[0] == '0') ||
           (is_integer && text.data[0] == '+') || text.data[text.size - 1] == '.';
}

static enum form add_number(struct type_guess *guess, struct slice text)
{
    struct numeral numeral;
    double real;
    if (!numeral_scan(&numeral, text))
        return parse_real(text, false, &real) ? FORM_TEXT : FORM_NOT_FINITE;
    bool is_integer = numeral.whole.data + numeral.whole.size == text.data + text.size;
    if (is_label(&numeral, text, is_integer))
        return FORM_TEXT;
    size_t length = numeral_length(&numeral);
    bool is_plain = length <= DBL_DIG && numeral.exponent == -(int64_t)numeral.fraction.size;
    guess->scale = MAX(guess->scale, -numeral.exponent);
    if (!is_plain) {
        numeral_trim(&numeral);
        guess->overflows_double = guess->overflows_double || !survives_double(&numeral, text);
    }
    guess->whole_digits =
        MAX(guess->whole_digits, (int64_t)numeral_length(&numeral) + numeral.exponent);
    int64_t integer;
    return !is_integer                                  ? FORM_REAL
           : is_plain || !parse_integer(text, &integer) ? FORM_LONG
                                                        : FORM_HUGE;
}

static enum form form_of_moment(struct slice text)
{
    struct moment moment;
    const char *problem = moment_scan(&moment, text);
    if (problem)
        return problem == MOMENT_AMBIGUOUS ? FORM_AMBIGUOUS_DATE : FORM_TEXT;
    /* 3:45 may be a score or a duration, and 1234.5.6 a version. */
    if (!moment.has_date ? text.size < sizeof "10:00:00" - 1 || moment.has_zone
                         : text.data[4] == '.')
        return FORM_TEXT;
    enum type_kind kind = !moment.has_date   ? TYPE_TIME
                          : !moment.has_time ? TYPE_DATE
                                             : TYPE_TIMESTAMPTZ;
    int64_t value;
    if (moment_to_value(&moment, kind == TYPE_DATE ? TYPE_TIMESTAMP : kind, &value))
        return FORM_TEXT;
    if (kind == TYPE_TIMESTAMPTZ)
        return moment.has_zone ? FORM_TIMESTAMPTZ : FORM_TIMESTAMP;
    return kind == TYPE_DATE ? FORM_DATE : FORM_TIME;
}

void type_guess_add_cell(struct type_guess *guess, struct slice text, char separator,
                         struct buffer *scratch)
{
    if (guess->forms & FORM_TEXT)
        return;
    if (text.size && (text.data[0] <= ' ' || text.data[text.size - 1] <= ' '))
        text = slice_trim(text);
    if (!text.size)
        return;
    /* A column that mixes numbers, booleans and dates is text, whichever of them it has. */
    enum form form = FORM_TEXT;
    if (!(guess->forms & ~NUMBER_FORMS) && (form = add_number(guess, text)) == FORM_TEXT) {
        struct local_number number = local_number_read(text, scratch);
        if (number.mark == MARK_POINT || (number.mark == MARK_COMMA && separator == ';'))
            form = add_number(guess, number.text);
    }
    if (form == FORM_TEXT)
        form = cell_is_boolean(text) ? FORM_BOOLEAN : form_of_moment(text);
    guess->forms |= form;
}

void type_guess_add_json(struct type_guess *guess, enum json_kind kind, struct slice text)
{
    if (guess->forms & FORM_TEXT)
        return;
    if (kind == JSON_BOOL)
        guess->forms |= FORM_BOOLEAN;
    else if (kind == JSON_NUMBER)
        guess->forms |= add_number(guess, text);
    else if (slice_is(text, "NaN") || slice_is(text, "Infinity") || slice_is(text, "-Infinity"))
        guess->forms |= FORM_NOT_FINITE;
    else
        guess->forms |= form_of_moment(text);
}

bool type_guess_has_ambiguous_dates(const struct type_guess *guess)
{
    return guess->forms & FORM_AMBIGUOUS_DATE &&
           has_only(guess, FORM_AMBIGUOUS_DATE | FORM_DATE | FORM_TIMESTAMP | FORM_TIMESTAMPTZ);
}

struct type type_guess_result(const struct type_guess *guess)
{
    static const struct {
        unsigned forms;
        enum type_kind kind;
    } plain[] = {{FORM_BOOLEAN, TYPE_BOOLEAN},
                 {FORM_LONG, TYPE_LONG},
                 {FORM_DATE, TYPE_DATE},
                 {FORM_TIME, TYPE_TIME},
                 {FORM_DATE | FORM_TIMESTAMP, TYPE_TIMESTAMP},
                 {FORM_TIMESTAMPTZ, TYPE_TIMESTAMPTZ}};
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        if (has_only(guess, plain[i].forms))
            return (struct type){.kind = plain[i].kind};
    if (has_only(guess, NUMBER_FORMS) && guess->forms & FINITE_FORMS && !guess->overflows_double &&
        !has_only(guess, FORM_LONG | FORM_HUGE))
        return (struct type){.kind = TYPE_DOUBLE};
    if (has_only(guess, FINITE_FORMS) &&
        guess->whole_digits + guess->scale <= DECIMAL_MAX_PRECISION)
        return (struct type){
            .kind = TYPE_DECIMAL, .precision = DECIMAL_MAX_PRECISION, .scale = (int)guess->scale};
    return (struct type){.kind = TYPE_STRING};
}
