/* Reads the TZif files of RFC 9636: a list of past changes, then a rule for all later years. */
#include "base/time_zone.h"

#include "base/byte_reader.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/limits.h"

#define DATABASE "/usr/share/zoneinfo/"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789/_+-:"
#define LONGEST_NAME 64
#define HOUR_SECONDS 3600
#define THURSDAY 4 /* 1970-01-01 */

struct change {
    int64_t time;
    int32_t offset;
};

/* Such as the last Sunday of March at two o'clock. */
struct yearly_change {
    int month, week, weekday;
    int32_t clock;
};

struct time_zone {
    VECTOR(struct change) changes; /* the first is at the beginning of time */
    bool has_summer;
    int32_t standard, summer;
    struct yearly_change summer_begins, summer_ends;
};

bool time_zone_is_utc(struct slice name)
{
    if (slice_starts_with(name, SLICE("Etc/")))
        name = slice_after(name, 4);
    return slice_is(name, "UTC") || slice_is(name, "GMT") || slice_is(name, "Z") ||
           slice_is(name, "Universal") || slice_is(name, "Zulu");
}

static bool accept(const char **at, char wanted)
{
    return **at == wanted && ++*at;
}

static bool parse_number(const char **at, int lowest, int highest, int *out)
{
    const char *start = *at;
    for (*out = 0; is_digit(**at) && *out <= highest; ++*at)
        *out = *out * 10 + **at - '0';
    return *at > start && *out >= lowest && *out <= highest;
}

/* [+-]h[:mm[:ss]] */
static bool parse_clock(const char **at, int32_t *out)
{
    bool is_negative = !accept(at, '+') && accept(at, '-');
    int hours, minutes = 0, seconds = 0;
    if (!parse_number(at, 0, 167, &hours) ||
        (accept(at, ':') && !parse_number(at, 0, 59, &minutes)) ||
        (accept(at, ':') && !parse_number(at, 0, 59, &seconds)))
        return false;
    *out = (is_negative ? -1 : 1) * (hours * HOUR_SECONDS + minutes * 60 + seconds);
    return true;
}

static void skip_abbreviation(const char **at)
{
    *at += strcspn(*at, **at == '<' ? ">" : "+-0123456789,\n");
    accept(at, '>');
}

/* ,Mm.w.d[/clock] */
static bool parse_yearly_change(const char **at, struct yearly_change *out)
{
    out->clock = 2 * HOUR_SECONDS;
    return accept(at, ',') && accept(at, 'M') && parse_number(at, 1, 12, &out->month) &&
           accept(at, '.') && parse_number(at, 1, 5, &out->week) && accept(at, '.') &&
           parse_number(at, 0, 6, &out->weekday) &&
           (!accept(at, '/') || parse_clock(at, &out->clock));
}

/* As "CET-1CEST,M3.5.0,M10.5.0/3", whose offsets count westwards. */
static bool parse_rule(struct time_zone *zone, const char *at)
{
    int32_t west;
    skip_abbreviation(&at);
    if (!parse_clock(&at, &west))
        return false;
    zone->standard = -west;
    zone->has_summer = *at != '\n';
    if (!zone->has_summer)
        return true;
    skip_abbreviation(&at);
    west -= HOUR_SECONDS;
    if (*at != ',' && !parse_clock(&at, &west))
        return false;
    zone->summer = -west;
    return parse_yearly_change(&at, &zone->summer_begins) &&
           parse_yearly_change(&at, &zone->summer_ends);
}

static uint32_t read_u32(struct byte_reader *in)
{
    return __builtin_bswap32((uint32_t)byte_reader_number(in, 4));
}

/* A file has its changes twice: with times of 4 bytes, then of 8. */
static bool read_changes(struct time_zone *zone, struct byte_reader *in, size_t time_bytes)
{
    enum { UTC_FLAGS, STANDARD_FLAGS, LEAP_SECONDS, CHANGES, TYPES, CHARACTERS, COUNTS };
    const size_t type_bytes = 6;
    const uint8_t *header = byte_reader_take(in, 20);
    uint64_t counts[COUNTS];
    for (size_t i = 0; i < COUNTS; i++)
        counts[i] = read_u32(in);
    struct byte_reader times = *in;
    byte_reader_take(in, counts[CHANGES] * time_bytes);
    const uint8_t *indexes = byte_reader_take(in, counts[CHANGES]);
    const uint8_t *types = byte_reader_take(in, counts[TYPES] * type_bytes);
    byte_reader_take(in, counts[CHARACTERS] + counts[LEAP_SECONDS] * (time_bytes + 4) +
                             counts[STANDARD_FLAGS] + counts[UTC_FLAGS]);
    if (in->failed || memcmp(header, "TZif", 4) != 0)
        return false;
    for (size_t i = 0; time_bytes == 8 && i <= counts[CHANGES]; i++) {
        size_t index = i ? indexes[i - 1] : 0;
        if (index >= counts[TYPES])
            return false;
        struct byte_reader type =
            byte_reader_of((struct slice){(const char *)types + index * type_bytes, type_bytes});
        int64_t time = i ? (int64_t)__builtin_bswap64(byte_reader_number(&times, 8)) : INT64_MIN;
        VECTOR_PUSH(&zone->changes, (struct change){time, (int32_t)read_u32(&type)});
    }
    return true;
}

static bool fill_zone(struct time_zone *zone, const char *name)
{
    if (text_starts_with(name, "GMT+") || text_starts_with(name, "GMT-")) {
        name += strlen("GMT");
        bool is_valid = parse_clock(&name, &zone->standard) && !*name;
        VECTOR_PUSH(&zone->changes, (struct change){INT64_MIN, zone->standard});
        return is_valid;
    }
    struct error ignored;
    AUTO(free) char *path = mem_printf(DATABASE "%s", name);
    SCOPED(buffer_free) struct buffer bytes = {0};
    if (file_read_all(path, MIB, &bytes, &ignored) < 0)
        return false;
    buffer_text(&bytes);
    struct byte_reader in = byte_reader_of(buffer_slice(&bytes));
    return read_changes(zone, &in, 4) && read_changes(zone, &in, 8) &&
           byte_reader_number(&in, 1) == '\n' && parse_rule(zone, (const char *)in.at);
}

struct time_zone *time_zone_load(struct slice name, struct error *err)
{
    AUTO(free) char *text = mem_strndup(name.data, MIN(name.size, LONGEST_NAME));
    /* With no dots, a name cannot lead out of the database. */
    size_t valid = strspn(text, NAME_CHARACTERS);
    struct time_zone *zone = NEW(struct time_zone);
    if (valid == name.size && fill_zone(zone, text))
        return zone;
    time_zone_free(zone);
    error_fill(err, ENOTSUP, "the time zone \"%.*s%s\" is not in " DATABASE " (the package tzdata)",
               (int)valid, text, valid < name.size ? "..." : "");
    return NULL;
}

void time_zone_free(struct time_zone *zone)
{
    if (zone)
        free(zone->changes.items);
    free(zone);
}

/* On the clock that holds before it. */
static int64_t change_in_year(const struct yearly_change *change, int64_t year)
{
    struct civil_date date = {year, change->month, 1};
    int64_t weekday = (days_from_civil(date) % 7 + 7 + THURSDAY) % 7;
    date.day += (int)(change->weekday - weekday + 7) % 7 + 7 * (change->week - 1);
    if (!civil_date_exists(date)) /* the fifth means the last */
        date.day -= 7;
    return days_from_civil(date) * SECONDS_PER_DAY + change->clock;
}

static int32_t offset_by_rule(const struct time_zone *zone, int64_t time)
{
    int64_t year = civil_from_days(floor_div(time + zone->standard, SECONDS_PER_DAY)).year;
    int64_t begins = change_in_year(&zone->summer_begins, year) - zone->standard;
    int64_t ends = change_in_year(&zone->summer_ends, year) - zone->summer;
    bool is_summer = begins < ends ? time >= begins && time < ends : time >= begins || time < ends;
    return is_summer ? zone->summer : zone->standard;
}

int32_t time_zone_offset(const struct time_zone *zone, int64_t time)
{
    size_t low = 0, high = zone->changes.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(zone->changes.items[middle].time <= time ? &low : &high) = middle;
    }
    return high == zone->changes.count && zone->has_summer ? offset_by_rule(zone, time)
                                                           : zone->changes.items[low].offset;
}

int32_t time_zone_standard_offset(const struct time_zone *zone)
{
    return zone->standard;
}
