#include "format/text/csv_cell.h"

#include <strings.h>

#include "model/moment_text.h"
#include "model/number_parse.h"

static const char MARK_IN_DOUBT[] =
    "it is ambiguous, as its separator may mark decimals or thousands; write the number without "
    "thousands separators, and with more or fewer than three decimals";

void cell_reader_free(struct cell_reader *reader)
{
    buffer_free(&reader->scratch);
}

enum date_order order_settle(const struct order_evidence *column,
                             const struct read_options *options)
{
    bool day_first = column->shows[ORDER_DMY], month_first = column->shows[ORDER_MDY];
    if (day_first == month_first)
        return day_first ? ORDER_UNKNOWN : options->date_order;
    enum date_order shown = day_first ? ORDER_DMY : ORDER_MDY;
    bool contradicts = options->date_order && options->date_order != shown;
    return contradicts && !options->date_order_is_default ? ORDER_UNKNOWN : shown;
}

static const char *stand_in(struct cell_reader *reader, struct value *out)
{
    *out = (struct value){0};
    reader->has_stand_ins = reader->was_open_to_doubt = true;
    return NULL;
}

static enum mark_meaning meaning_of(const struct cell_reader *reader,
                                    const struct column_habits *habits, const struct type *type,
                                    enum decimal_mark mark)
{
    struct mark_setting setting = {reader->file_shows, reader->separator,
                                   value_class_of(type) == VALUE_INTEGER};
    return mark_settle(&habits->marks, setting, mark);
}

static const char *read_doubtful_number(struct cell_reader *reader, struct column_habits *habits,
                                        struct value *out, const struct type *type,
                                        struct local_number number)
{
    enum mark_meaning meaning = meaning_of(reader, habits, type, number.mark);
    habits->meanings_taken[number.mark] |= 1 << meaning;
    struct slice text = meaning == MEANS_THOUSANDS
                            ? local_number_as_thousands(number, &reader->scratch)
                            : number.text;
    const char *problem = value_try_parse(out, type, text, NULL);
    bool is_plain = reader->separator == ',' ? number.mark == MARK_POINT
                                             : value_class_of(type) != VALUE_INTEGER;
    reader->was_open_to_doubt |= !is_plain;
    if (!problem && meaning != MEANS_EITHER)
        return NULL;
    bool fails_now = reader->is_settled || (reader->cannot_wait && (problem || !is_plain)) ||
                     (reader->separator == ',' && meaning == MEANS_DECIMALS);
    if (fails_now)
        return meaning == MEANS_EITHER ? MARK_IN_DOUBT : problem;
    if (problem)
        return stand_in(reader, out);
    reader->has_stand_ins = true;
    return NULL;
}

static void note_number(struct cell_reader *reader, struct column_habits *habits,
                        struct local_number number)
{
    if (reader->is_settled)
        return;
    mark_evidence_add(&habits->marks, number);
    if (number.mark == MARK_NONE || number.doubtful)
        return;
    reader->file_shows[number.mark] = true;
    habits->takes_points = !habits->marks.shows[MARK_COMMA];
    if (habits->takes_points)
        habits->meanings_taken[MARK_POINT] |= 1 << MEANS_DECIMALS;
}

static const char *read_number(struct cell_reader *reader, struct column_habits *habits,
                               struct value *out, const struct type *type, struct slice text)
{
    struct local_number number = local_number_read(text, &reader->scratch);
    if (number.doubtful) {
        note_number(reader, habits, number);
        return read_doubtful_number(reader, habits, out, type, number);
    }
    const char *problem = value_try_parse(out, type, number.text, NULL);
    if (problem)
        return problem;
    note_number(reader, habits, number);
    reader->was_open_to_doubt |=
        number.is_whole || (reader->separator == ',' && number.mark == MARK_COMMA);
    return NULL;
}

static const char *read_moment(struct cell_reader *reader, struct column_habits *habits,
                               struct value *out, const struct type *type, struct slice text)
{
    enum date_order order = order_settle(&habits->orders, reader->options);
    struct moment_style style = {order ? order : ORDER_DMY, reader->options->truncate_times};
    struct moment moment;
    const char *problem = moment_scan_as(&moment, slice_trim(text), style);
    if (problem)
        return problem;
    if (style.truncates && type->kind != TYPE_TIMESTAMP_NS && type->kind != TYPE_TIMESTAMPTZ_NS)
        moment.nanos -= moment.nanos % 1000;
    out->is_null = false;
    if ((problem = moment_to_value(&moment, type->kind, &out->integer)))
        return problem;
    if (moment.shown_order && !reader->is_settled)
        habits->orders.shows[moment.shown_order] = true;
    if (!moment.is_doubtful)
        return NULL;
    habits->orders_taken |= 1 << order;
    reader->was_open_to_doubt = true;
    if (order)
        return NULL;
    if (!reader->is_settled && !reader->cannot_wait)
        return stand_in(reader, out);
    if (habits->orders.shows[ORDER_DMY] && habits->orders.shows[ORDER_MDY])
        return "it is ambiguous, as its column has dates with the day first and with the month "
               "first; write dates as YYYY-MM-DD";
    if (reader->options->date_order)
        return "it is ambiguous, as other dates of its column contradict date-order; leave that "
               "option out, or write dates as YYYY-MM-DD";
    return MOMENT_AMBIGUOUS;
}

struct type type_widest(const struct type *type)
{
    struct type widest = *type;
    if (type->kind == TYPE_INT || type->kind == TYPE_FLOAT)
        widest.kind = type->kind == TYPE_INT ? TYPE_LONG : TYPE_DOUBLE;
    if (type->kind == TYPE_DECIMAL)
        widest.precision = DECIMAL_MAX_PRECISION;
    return widest;
}

/* The option or action that would let the value in. */
static const char *remedy_for(const struct type *type, struct slice text, const char *problem)
{
    struct value value;
    struct numeral numeral;
    text = slice_trim(text);
    if (problem == MOMENT_AMBIGUOUS)
        return ", or give date-order=dmy or date-order=mdy";
    if (problem == MOMENT_TOO_PRECISE)
        return "; truncate-times drops them";
    if (strstr(problem, "ambiguous"))
        return "";
    if (!type_is_number(type) || !numeral_scan(&numeral, text))
        return "; null=TEXT reads a text as null, and bad-rows=N sets such rows aside";
    struct type widest = type_widest(type);
    return value_try_parse(&value, &widest, text, NULL)
               ? "; alter-column with \"rewrite\": true changes the type"
               : "; evolve or alter-column widens the column";
}

int cell_read(struct cell_reader *reader, struct column_habits *habits, struct value *out,
              const struct type *type, struct slice text, struct error *err)
{
    const char *problem = type_is_number(type) ? read_number(reader, habits, out, type, text)
                          : type_is_moment(type)
                              ? read_moment(reader, habits, out, type, text)
                              : value_try_parse(out, type, text, &reader->scratch);
    if (!problem)
        return 0;
    if ((type->kind < TYPE_STRING || type->kind == TYPE_UUID) &&
        cell_is_null_word(slice_trim(text))) {
        *out = NULL_VALUE;
        reader->was_open_to_doubt = true;
        return 0;
    }
    return error_set(err, EINVAL, "%s is not a valid %s: %s%s", excerpt_of(text).text,
                     type_text(type).text, problem, remedy_for(type, text, problem));
}

bool cell_habits_held(const struct cell_reader *reader, const struct column_habits *habits,
                      const struct type *type)
{
    for (enum decimal_mark mark = 0; mark < MARK_NONE; mark++)
        if (habits->meanings_taken[mark] & ~(1 << meaning_of(reader, habits, type, mark)))
            return false;
    return !(habits->orders_taken & ~(1 << order_settle(&habits->orders, reader->options)));
}

bool cell_is_boolean(struct slice text)
{
    static const struct type boolean = {.kind = TYPE_BOOLEAN};
    struct value value;
    /* The other words for the two are shorter. */
    return (text.size == 4 || text.size == 5) && !value_try_parse(&value, &boolean, text, NULL);
}

bool cell_is_null_word(struct slice text)
{
    static const char words[][8] = {"na",  "n/a", "#n/a", "#na", "<na>", "n.a.",   "null",
                                    "nil", "nan", "none", "nat", "\\n",  "(null)", "#null!"};
    for (size_t i = 0; text.size < sizeof words[0] && i < COUNT_OF(words); i++)
        if (strlen(words[i]) == text.size && strncasecmp(text.data, words[i], text.size) == 0)
            return true;
    return false;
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
