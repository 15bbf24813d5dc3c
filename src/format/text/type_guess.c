#include "format/text/type_guess.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "model/moment_text.h"
#include "model/number_parse.h"

/* A column with this many words in it is text, and needs no explanation. */
#define MANY_TEXTS 1000

enum form {
    FORM_TEXT = 1 << 0,
    FORM_BOOLEAN = 1 << 1,
    FORM_LONG = 1 << 2,
    FORM_HUGE = 1 << 3, /* an integer past 64 bits */
    FORM_REAL = 1 << 4,
    FORM_INFINITE = 1 << 5,
    FORM_NAN = 1 << 6, /* a number among numbers, and else a null */
    FORM_NULL_WORD = 1 << 7,
    FORM_DATE = 1 << 8,
    FORM_TIME = 1 << 9,
    FORM_TIMESTAMP = 1 << 10,
    FORM_TIMESTAMPTZ = 1 << 11,
    FORM_DOUBTFUL_DATE = 1 << 12,   /* beside its own form */
    FORM_UNREADABLE_TIME = 1 << 13, /* beside FORM_TEXT: a short year, or too many digits */

    /* Numbers only in the right company. */
    FORM_EXPONENT_CODE = 1 << 14, /* 12E3 */
    FORM_GROUPED_CODE = 1 << 15,  /* 123 456, 10.100.200 */
    FORM_COMMA_PAIR = 1 << 16,    /* 1,5 where the separator is no semicolon */
    FORM_GROUPED_REAL = 1 << 17,  /* 1.234,5, which vouches for those two */
    FORM_DOUBTFUL_MARK = 1 << 18, /* 1,234, until the end of its input */
    FORM_UNSETTLED_MARK = 1 << 19,

    FINITE_FORMS = FORM_LONG | FORM_HUGE | FORM_REAL,
    NUMBER_FORMS = FINITE_FORMS | FORM_INFINITE | FORM_NAN,
    DOUBTFUL_NUMBER_FORMS = FORM_EXPONENT_CODE | FORM_GROUPED_CODE | FORM_COMMA_PAIR |
                            FORM_DOUBTFUL_MARK | FORM_UNSETTLED_MARK,
};

static bool has_only(unsigned forms, unsigned allowed)
{
    return forms && !(forms & ~allowed);
}

/* Whether printing the nearest double with as many digits, as %.17g does, gives these. */
static bool prints_the_same(const struct numeral *numeral, double nearest)
{
    char text[PRINT_ROOM];
    int size = snprintf(text, sizeof text, "%.*e", (int)numeral_length(numeral) - 1, fabs(nearest));
    struct numeral printed;
    return numeral_scan(&printed, (struct slice){text, size}) &&
           printed.digits == numeral->digits && printed.exponent == numeral->exponent;
}

/* Whether the text is how a program prints the nearest double. `numeral` is trimmed. */
static bool survives_double(const struct numeral *numeral, struct slice text)
{
    size_t length = numeral_length(numeral);
    if (length <= DBL_DIG && llabs(numeral->exponent) < DBL_MAX_10_EXP - DBL_DIG)
        return true;
    /* NumPy writes 19 digits. */
    bool has_exponent = memchr(text.data, 'e', text.size);
    double nearest;
    if (length > (has_exponent ? NUMERAL_SHORT_DIGITS : DBL_DECIMAL_DIG) ||
        parse_real(text, false, &nearest))
        return false;
    struct short_decimal shown = shortest_decimal(nearest);
    return (shown.digits == numeral->digits && shown.exponent == numeral->exponent) ||
           prints_the_same(numeral, nearest);
}

bool double_survives_float(double number)
{
    char text[PRINT_ROOM];
    double back;
    if (!isfinite(number) || (float)number == number)
        return true;
    struct slice shown = {text, print_float(text, (float)number) - text};
    return !parse_real(shown, false, &back) && back == number;
}

bool text_survives_real(struct slice text, enum type_kind kind)
{
    SCOPED(buffer_free) struct buffer scratch = {0};
    struct numeral numeral;
    double nearest;
    text = local_number_read(text, &scratch).text;
    if (!numeral_scan(&numeral, text) || parse_real(text, false, &nearest))
        return true;
    numeral_trim(&numeral);
    return survives_double(&numeral, text) &&
           (kind == TYPE_DOUBLE || double_survives_float(nearest));
}

/* 007, +49123 and 5. are codes and labels, whose spelling matters. */
static bool is_label(const struct numeral *numeral, struct slice text, bool is_integer)
{
    return (numeral->whole.size > 1 && numeral->whole.data[0] == '0') ||
           (is_integer && text.data[0] == '+') || text.data[text.size - 1] == '.';
}

/* Programs write an exponent after one digit or a point, and pad it only behind a sign. */
static unsigned form_of_code(const struct numeral *numeral, struct slice text)
{
    const char *letter = numeral->whole.data + numeral->whole.size, *end = text.data + text.size;
    if (letter == end || *letter == '.' || !is_digit(letter[1]))
        return 0;
    if (letter[1] == '0' && end - letter > 2)
        return FORM_TEXT;
    return numeral->whole.size > 1 ? FORM_EXPONENT_CODE : 0;
}

static unsigned add_number(struct type_guess *guess, struct slice text, bool may_be_code)
{
    struct numeral numeral;
    double real;
    if (!numeral_scan(&numeral, text))
        return parse_real(text, false, &real) ? FORM_TEXT : isnan(real) ? FORM_NAN : FORM_INFINITE;
    bool is_integer = numeral.whole.data + numeral.whole.size == text.data + text.size;
    unsigned code = may_be_code ? form_of_code(&numeral, text) : 0;
    if (code == FORM_TEXT || is_label(&numeral, text, is_integer))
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
    if (!is_integer)
        return code ? code : FORM_REAL;
    return is_plain || !parse_integer(text, &integer) ? FORM_LONG : FORM_HUGE;
}

static unsigned add_local_number(struct type_guess *guess, struct slice text,
                                 struct guess_setting *setting)
{
    struct local_number number = local_number_read(text, &setting->scratch);
    unsigned form = add_number(guess, number.text, true);
    if (form == FORM_TEXT)
        return form;
    mark_evidence_add(&guess->marks, number);
    bool is_european = setting->separator == ';';
    if (number.doubtful)
        return FORM_DOUBTFUL_MARK;
    if (number.is_whole)
        return number.gap == ' ' || (number.gap == '.' && (!is_european || number.text.size > 9))
                   ? FORM_GROUPED_CODE
                   : form;
    if (number.gap)
        return form | FORM_GROUPED_REAL;
    return number.mark == MARK_COMMA && !is_european ? FORM_COMMA_PAIR : form;
}

static unsigned add_moment(struct type_guess *guess, struct slice text,
                           const struct read_options *options)
{
    struct moment moment;
    const char *problem =
        moment_scan_as(&moment, text, (struct moment_style){ORDER_DMY, options->truncate_times});
    bool is_too_precise =
        problem ? problem == MOMENT_TOO_PRECISE : moment.nanos % 1000 && !options->truncate_times;
    if (is_too_precise || (problem == MOMENT_SHORT_YEAR && !memchr(text.data, '.', text.size)))
        return FORM_TEXT | FORM_UNREADABLE_TIME;
    /* 3:45 may be a score or a duration, and 1234.5.6 a version. */
    if (problem || (!moment.has_date
                        ? text.size < sizeof "10:00:00" - 1 || moment.has_zone
                        : text.data[4] == '.' && is_digit(text.data[2]) && is_digit(text.data[1])))
        return FORM_TEXT;
    int64_t value;
    moment.nanos = 0;
    if (moment_to_value(&moment, moment.has_date ? TYPE_TIMESTAMPTZ : TYPE_TIME, &value))
        return FORM_TEXT;
    guess->orders.shows[moment.shown_order] = true;
    unsigned form = !moment.has_date   ? FORM_TIME
                    : !moment.has_time ? FORM_DATE
                    : moment.has_zone  ? FORM_TIMESTAMPTZ
                                       : FORM_TIMESTAMP;
    return moment.is_doubtful ? form | FORM_DOUBTFUL_DATE : form;
}

static enum value_family family_of(unsigned form)
{
    return form & (NUMBER_FORMS | DOUBTFUL_NUMBER_FORMS) ? FAMILY_NUMBER
           : form & (FORM_DATE | FORM_TIMESTAMP)         ? FAMILY_DATE
           : form & FORM_TIMESTAMPTZ                     ? FAMILY_ZONED
           : form & FORM_TIME                            ? FAMILY_TIME
           : form & FORM_BOOLEAN                         ? FAMILY_BOOLEAN
                                                         : FAMILY_TEXT;
}

static void keep_example(struct example *example, struct slice text, struct guess_setting *setting)
{
    if (!example->line)
        *example =
            (struct example){setting->line, arena_strdup(setting->arena, excerpt_of(text).text)};
}

static void add_form(struct type_guess *guess, unsigned form, struct slice text,
                     struct guess_setting *setting)
{
    if (form == FORM_TEXT && cell_is_null_word(slice_trim(text)))
        form = FORM_NULL_WORD;
    guess->forms |= form;
    if (form & (FORM_NULL_WORD | FORM_NAN))
        return;
    enum value_family family = family_of(form);
    guess->counts[family]++;
    keep_example(&guess->firsts[family], text, setting);
    if (form & (FORM_DOUBTFUL_DATE | FORM_UNREADABLE_TIME | DOUBTFUL_NUMBER_FORMS))
        keep_example(&guess->doubt, text, setting);
}

void type_guess_add_cell(struct type_guess *guess, struct slice text, struct guess_setting *setting)
{
    if (guess->counts[FAMILY_TEXT] > MANY_TEXTS)
        return;
    if (text.size && (text.data[0] <= ' ' || text.data[text.size - 1] <= ' '))
        text = slice_trim(text);
    if (!text.size)
        return;
    /* The usual cases come first: no number reads as a date, and these add no evidence. */
    unsigned form = FORM_TEXT;
    bool has_dates = guess->forms & (FORM_DATE | FORM_TIMESTAMP | FORM_TIMESTAMPTZ);
    if (has_dates)
        form = add_moment(guess, text, setting->options);
    else if (guess->marks.shows[MARK_POINT] && !guess->marks.shows[MARK_COMMA])
        form = add_number(guess, text, true);
    if (form == FORM_TEXT)
        form = cell_is_boolean(text) ? FORM_BOOLEAN : add_local_number(guess, text, setting);
    if (form == FORM_TEXT && !has_dates)
        form = add_moment(guess, text, setting->options);
    add_form(guess, form, text, setting);
}

void type_guess_add_json(struct type_guess *guess, enum json_kind kind, struct slice text,
                         struct guess_setting *setting)
{
    if (guess->counts[FAMILY_TEXT] > MANY_TEXTS)
        return;
    bool is_number = kind == JSON_NUMBER || slice_is(text, "NaN") || slice_is(text, "Infinity") ||
                     slice_is(text, "-Infinity");
    unsigned form = kind == JSON_BOOL ? FORM_BOOLEAN
                    : is_number       ? add_number(guess, text, false)
                                      : add_moment(guess, text, setting->options);
    add_form(guess, form, text, setting);
}

/* The forms that count, once those that depend on their company are decided. */
static unsigned settled_forms(const struct type_guess *guess)
{
    unsigned forms = guess->forms & ~FORM_NULL_WORD;
    if (!(forms & (FINITE_FORMS | FORM_INFINITE)))
        forms &= ~FORM_NAN;
    if (forms & FORM_REAL)
        forms &= ~(FORM_EXPONENT_CODE | FORM_GROUPED_CODE);
    if (forms & FORM_GROUPED_REAL)
        forms &= ~(FORM_GROUPED_REAL | FORM_COMMA_PAIR);
    return forms;
}

static unsigned settle_marks(const struct type_guess *guess, struct mark_setting setting)
{
    unsigned forms = 0;
    for (enum decimal_mark mark = 0; mark < MARK_NONE; mark++) {
        if (!guess->marks.has_doubt[mark])
            continue;
        enum mark_meaning meaning = mark_settle(&guess->marks, setting, mark);
        /* 1,234 may be no number at all. Else the reader refuses what is left in doubt. */
        bool may_be_text = mark == MARK_COMMA && setting.separator != ';';
        forms |= meaning == MEANS_THOUSANDS               ? FORM_LONG
                 : meaning == MEANS_EITHER && may_be_text ? FORM_UNSETTLED_MARK
                                                          : FORM_REAL;
    }
    return forms;
}

void type_guess_end_csv(struct type_guess *const *guesses, size_t count, char separator)
{
    bool file_shows[MARK_NONE] = {0};
    for (size_t i = 0; i < count; i++)
        if (has_only(settled_forms(guesses[i]), NUMBER_FORMS | FORM_DOUBTFUL_MARK))
            for (enum decimal_mark mark = 0; mark < MARK_NONE; mark++)
                file_shows[mark] |= guesses[i]->marks.shows[mark];
    for (size_t i = 0; i < count; i++) {
        struct type_guess *guess = guesses[i];
        guess->forms &= ~FORM_DOUBTFUL_MARK;
        /* Evidence from what is no number by itself settles nothing. */
        if (!(settled_forms(guess) & (FORM_COMMA_PAIR | FORM_GROUPED_CODE)) ||
            guess->marks.shows[MARK_POINT])
            guess->forms |=
                settle_marks(guess, (struct mark_setting){file_shows, separator, false});
        guess->marks = (struct mark_evidence){0};
    }
}

struct type type_guess_result(const struct type_guess *guess, const struct read_options *options)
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
    unsigned forms = settled_forms(guess);
    if (order_settle(&guess->orders, options))
        forms &= ~FORM_DOUBTFUL_DATE;
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        if (has_only(forms, plain[i].forms))
            return (struct type){.kind = plain[i].kind};
    if (has_only(forms, NUMBER_FORMS) && forms & FINITE_FORMS && !guess->overflows_double &&
        !has_only(forms, FORM_LONG | FORM_HUGE))
        return (struct type){.kind = TYPE_DOUBLE};
    if (has_only(forms, FINITE_FORMS) &&
        guess->whole_digits + guess->scale <= DECIMAL_MAX_PRECISION)
        return (struct type){
            .kind = TYPE_DECIMAL, .precision = DECIMAL_MAX_PRECISION, .scale = (int)guess->scale};
    return (struct type){.kind = TYPE_STRING};
}

enum date_order type_guess_date_order(const struct type_guess *guess,
                                      const struct read_options *options)
{
    bool needs_order = guess->forms & FORM_DOUBTFUL_DATE || guess->orders.shows[ORDER_DMY] ||
                       guess->orders.shows[ORDER_MDY];
    if (!needs_order || type_guess_result(guess, options).kind == TYPE_STRING)
        return ORDER_UNKNOWN;
    return order_settle(&guess->orders, options);
}

/* What keeps a column of one family from having its type, or NULL. */
static const char *doubt_about(unsigned forms)
{
    if (forms & FORM_DOUBTFUL_DATE)
        return "a date is ambiguous, as the day or the month may come first, so the column is kept "
               "as text; give date-order=dmy or date-order=mdy, or write dates as YYYY-MM-DD";
    if (forms & FORM_UNREADABLE_TIME)
        return "a year has two digits or a time is finer than microseconds, so the column is kept "
               "as text; write years in full, or give truncate-times";
    if (forms & (FORM_UNSETTLED_MARK | FORM_COMMA_PAIR))
        return "a comma in a number is ambiguous, so the column is kept as text; write numbers "
               "with a decimal point and no thousands separators";
    return NULL;
}

void type_guess_warn(const struct type_guess *guess, const struct read_options *options,
                     struct slice name, struct read_report *report)
{
    static const char *const plurals[FAMILY_COUNT] = {
        NULL, "numbers", "booleans", "dates or times with no zone", "times with a zone", "times"};
    if (type_guess_result(guess, options).kind != TYPE_STRING)
        return;
    enum value_family most = FAMILY_NUMBER;
    for (enum value_family family = most; family < FAMILY_COUNT; family++)
        most = guess->counts[family] > guess->counts[most] ? family : most;
    const struct example *odd = NULL;
    int64_t odd_count = 0;
    for (enum value_family family = 0; family < FAMILY_COUNT; family++) {
        if (family == most || !guess->counts[family])
            continue;
        odd_count += guess->counts[family];
        odd = odd && odd->line <= guess->firsts[family].line ? odd : &guess->firsts[family];
    }
    unsigned forms = settled_forms(guess);
    bool is_few = odd_count <= MIN(guess->counts[most], MANY_TEXTS);
    bool starts_unreadable = forms & FORM_UNREADABLE_TIME && odd && odd->line == guess->doubt.line;
    const char *doubt = doubt_about(starts_unreadable ? FORM_UNREADABLE_TIME : odd ? 0 : forms);
    if (doubt)
        read_report_warn(report, "line %" PRId64 ", column %s: %s (it has %s)", guess->doubt.line,
                         excerpt_of(name).text, doubt, guess->doubt.excerpt);
    else if (odd && is_few)
        read_report_warn(report,
                         "line %" PRId64 ", column %s: %s is unlike the column's %s, so all of it "
                         "is kept as text; null=TEXT reads a text as null, and alter-column with "
                         "\"rewrite\": true changes the type",
                         odd->line, excerpt_of(name).text, odd->excerpt, plurals[most]);
    else if (!odd && forms & DOUBTFUL_NUMBER_FORMS && forms & FINITE_FORMS)
        read_report_warn(report,
                         "line %" PRId64 ", column %s: %s may be a code, so the column is kept as "
                         "text; alter-column with \"rewrite\": true changes the type",
                         guess->doubt.line, excerpt_of(name).text, guess->doubt.excerpt);
}
