/* Decodes booleans, numbers, dates and timestamps. */
#include "base/clock.h"
#include "format/orc/column_reader.h"

#define ORC_EPOCH_SECONDS 1420070400     /* 2015-01-01 */
#define FIRST_GREGORIAN_DAY (-141427)    /* 1582-10-15 */
#define JULIAN_MARCH_OF_YEAR_0 (-719470) /* its first day */
#define JAVA_ZONES_BEGIN (-2208988800)   /* 1900; before that, Java knows only standard time */
#define MOST_SECONDS ((int64_t)1 << 50)  /* beyond any timestamp, and safe to add to */
#define LONGEST_DECIMAL_BYTES 19
#define NANOS_PER_MILLI 1000000

static int fail_range(const struct type *type, struct error *err)
{
    return error_set(err, EIO, "a value does not fit the type %s", type_text(type).text);
}

/* Iceberg's writers and readers count Gregorian days, whatever the footer says. */
static bool has_julian_days(const struct orc_file *file)
{
    return file->is_julian && file->is_input && !file->has_ids;
}

/* The Gregorian day that is written as this day is in the Julian calendar. */
static int64_t gregorian_day(int64_t day)
{
    if (day >= FIRST_GREGORIAN_DAY)
        return day;
    int64_t year = floor_div(4 * (day - JULIAN_MARCH_OF_YEAR_0) + 3, 4 * 365 + 1);
    int64_t march = JULIAN_MARCH_OF_YEAR_0 + 365 * year + floor_div(year, 4);
    return days_from_civil((struct civil_date){year, 3, 1}) + day - march;
}

static int read_ints(struct orc_column_reader *reader, int32_t *out, size_t count,
                     struct error *err)
{
    int64_t *numbers = reader->decoding->numbers;
    if (orc_runs_read(&reader->first, numbers, count, err) < 0)
        return -1;
    bool fits = true;
    for (size_t i = 0; i < count; i++) {
        out[i] = (int32_t)numbers[i];
        fits &= out[i] == numbers[i];
    }
    if (reader->stored->kind == ORC_DATE && has_julian_days(reader->decoding->file))
        for (size_t i = 0; i < count; i++)
            out[i] = (int32_t)gregorian_day(out[i]);
    return fits ? 0 : fail_range(&reader->stored->field->type, err);
}

static int read_reals(struct orc_stream *stream, void *out, size_t size, struct error *err)
{
    if (orc_stream_fill(stream, size, err) < 0)
        return -1;
    const uint8_t *bytes = byte_reader_take(&stream->in, size);
    if (!bytes)
        return orc_fail_damaged(err);
    memcpy(out, bytes, size);
    return 0;
}

static bool read_unscaled(struct byte_reader *in, int128 *out)
{
    uint128 zigzag = 0;
    for (unsigned shift = 0; shift < 128 && in->at < in->end; shift += 7) {
        uint8_t byte = *in->at++;
        zigzag |= (uint128)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *out = (int128)((zigzag >> 1) ^ -(zigzag & 1));
            return shift < 126 || byte < 4;
        }
    }
    return false;
}

/* Each value has a scale of its own. Java drops zeros at the end. */
static bool rescale(int128 *value, int64_t from, int to)
{
    if (from < to - DECIMAL_MAX_PRECISION || from > to + DECIMAL_MAX_PRECISION)
        return !*value;
    int128 factor = decimal_power_of_ten((int)(from < to ? to - from : from - to));
    if (from < to)
        return !__builtin_mul_overflow(*value, factor, value);
    bool is_whole = *value % factor == 0;
    *value /= factor;
    return is_whole;
}

static int read_decimals(struct orc_column_reader *reader, int128 *out, size_t count,
                         struct error *err)
{
    const struct type *type = &reader->stored->field->type;
    int64_t *scales = reader->decoding->numbers;
    if (orc_runs_read(&reader->second, scales, count, err) < 0 ||
        orc_stream_fill(&reader->first.stream, count * LONGEST_DECIMAL_BYTES, err) < 0)
        return -1;
    struct byte_reader in = reader->first.stream.in; /* stays in registers */
    for (size_t i = 0; i < count; i++) {
        if (!read_unscaled(&in, &out[i]))
            return orc_fail_damaged(err);
        if (scales[i] != type->scale && !rescale(&out[i], scales[i], type->scale))
            return fail_range(type, err);
    }
    reader->first.stream.in = in;
    return 0;
}

/* The low three bits count dropped zeros. Arrow writes negative fractions before 1970. */
static bool decode_nanos(int64_t *nanos)
{
    static const int64_t factors[] = {1, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    return !__builtin_mul_overflow(*nanos >> 3, factors[*nanos & 7], nanos) &&
           *nanos<NANOS_PER_SECOND && * nanos> - NANOS_PER_SECOND;
}

static int64_t zone_offset(const struct orc_decoding *decoding, int64_t seconds)
{
    return decoding->file->writer == ORC_BY_JAVA && seconds < JAVA_ZONES_BEGIN
               ? time_zone_standard_offset(decoding->zone)
               : time_zone_offset(decoding->zone, seconds);
}

/* Turns the stored seconds and fractions into seconds since 1970, and nanoseconds. */
static bool decode_timestamps(const struct orc_column_reader *reader, size_t count)
{
    struct orc_decoding *decoding = reader->decoding;
    int64_t *seconds = decoding->numbers, *nanos = decoding->second_numbers;
    bool is_local = reader->stored->kind == ORC_TIMESTAMP, has_zone = is_local && decoding->zone;
    /* A timestamp without a zone is what the writer's clock showed, and so is its epoch. */
    int64_t epoch = ORC_EPOCH_SECONDS;
    if (has_zone)
        epoch -= zone_offset(decoding, epoch - zone_offset(decoding, epoch));
    /* Before 1970 writers round the seconds towards zero: from milliseconds, or Trino from more. */
    int64_t least_rounded =
        is_local && decoding->file->writer == ORC_BY_TRINO ? 1 : NANOS_PER_MILLI;
    bool is_julian = has_julian_days(decoding->file);
    for (size_t i = 0; i < count; i++) {
        if (!decode_nanos(&nanos[i]) || seconds[i] > MOST_SECONDS || seconds[i] < -MOST_SECONDS)
            return false;
        seconds[i] += epoch;
        seconds[i] -= seconds[i] < 0 && nanos[i] >= least_rounded;
        if (has_zone)
            seconds[i] += zone_offset(decoding, seconds[i]);
        if (is_julian) {
            int64_t day = floor_div(seconds[i], SECONDS_PER_DAY);
            seconds[i] += (gregorian_day(day) - day) * SECONDS_PER_DAY;
        }
    }
    return true;
}

static int read_timestamps(struct orc_column_reader *reader, int64_t *out, size_t count,
                           struct error *err)
{
    const struct type *type = &reader->stored->field->type;
    int64_t *seconds = reader->decoding->numbers, *nanos = reader->decoding->second_numbers;
    if (orc_runs_read(&reader->first, seconds, count, err) < 0 ||
        orc_runs_read(&reader->second, nanos, count, err) < 0)
        return -1;
    if (!decode_timestamps(reader, count))
        return orc_fail_damaged(err);
    bool keeps_nanos = type->kind == TYPE_TIMESTAMP_NS || type->kind == TYPE_TIMESTAMPTZ_NS;
    bool refuses_nanos = !keeps_nanos && reader->decoding->file->refuses_loss;
    for (size_t i = 0; i < count; i++) {
        int128 ticks = keeps_nanos
                           ? (int128)seconds[i] * NANOS_PER_SECOND + nanos[i]
                           : (int128)seconds[i] * MICROS_PER_SECOND + floor_div(nanos[i], 1000);
        out[i] = (int64_t)ticks;
        if (out[i] != ticks)
            return fail_range(type, err);
        if (refuses_nanos && nanos[i] % 1000)
            return error_set(err, EINVAL,
                             "a time has digits below a microsecond, which would be lost");
    }
    return 0;
}

int orc_read_scalars(struct orc_column_reader *reader, void *out, size_t count, struct error *err)
{
    switch (reader->stored->kind) {
    case ORC_BOOLEAN:
        return orc_runs_read_booleans(&reader->first, out, count, err);
    case ORC_LONG:
        return orc_runs_read(&reader->first, out, count, err);
    case ORC_FLOAT:
    case ORC_DOUBLE:
        return read_reals(&reader->first.stream, out,
                          count * type_width(&reader->stored->field->type), err);
    case ORC_DECIMAL:
        return read_decimals(reader, out, count, err);
    case ORC_TIMESTAMP:
    case ORC_INSTANT:
        return read_timestamps(reader, out, count, err);
    default:
        return read_ints(reader, out, count, err);
    }
}
