#include "format/text/csv_search.h"

#include <ctype.h>

void csv_search_free(struct csv_search *search)
{
    csv_record_free(&search->record);
}

int csv_find_line(const struct csv_search *search, struct csv_position *at)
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

void csv_pass_line(struct csv_position *at)
{
    struct slice rest = slice_after(at->rest, at->line.size);
    at->rest = slice_after(rest, slice_starts_with(rest, SLICE("\r\n")) ? 2 : rest.size > 0);
    at->number++;
}

int csv_find_filled_line(const struct csv_search *search, struct csv_position *at)
{
    int found;
    while ((found = csv_find_line(search, at)) == YES && !slice_trim(at->line).size)
        csv_pass_line(at);
    return found;
}

struct csv_dialect csv_dialect_of(const struct csv_search *search, char separator, bool is_spaced)
{
    return (struct csv_dialect){separator, is_spaced, search->options->quote == QUOTE_NONE,
                                search->options->escape == ESCAPE_BACKSLASH};
}

int csv_try_scan(struct csv_search *search, struct slice text, char separator)
{
    struct error ignored;
    int result = csv_scan(&search->record, csv_dialect_of(search, separator, true), text,
                          search->last, &ignored);
    return result < 0 ? NO : result ? YES : NEED_MORE;
}

bool csv_is_spaced(const struct csv_record *record)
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

static struct slice without_padding(struct slice line)
{
    while (line.size && (is_separator(line.data[line.size - 1]) || line.data[line.size - 1] == ' '))
        line.size--;
    return line;
}

bool csv_line_is_bare(struct slice line)
{
    return !without_padding(line).size;
}

bool csv_is_title(struct slice line, size_t width)
{
    line = without_padding(line);
    if (!line.size)
        return true;
    bool quoted = false, has_words = false;
    size_t commas = 0, semicolons = 0, bars = 0;
    for (size_t i = 0; i < line.size; i++) {
        unsigned char byte = line.data[i];
        quoted ^= byte == '"';
        has_words |= byte >= 0x80 || isalpha(byte);
        if (quoted || !is_separator((char)byte))
            continue;
        if (byte == '\t' || line.data[i + 1] != ' ' || is_digit(line.data[0]))
            return false;
        commas += byte == ',';
        semicolons += byte == ';';
        bars += byte == '|';
    }
    bool is_as_wide =
        width > 1 && (commas + 1 == width || semicolons + 1 == width || bars + 1 == width);
    return has_words && !quoted && !is_as_wide;
}

bool csv_may_be_title(const struct csv_search *search, struct slice line, size_t width)
{
    char separator = search->separators[0];
    size_t fields = 1;
    for (size_t i = 0; !is_separator(separator) && i < line.size; i++)
        fields += line.data[i] == separator;
    return (fields == 1 || fields != width) && csv_is_title(line, width);
}

int csv_settle(struct csv_head *head, const struct csv_position *at, bool has_header)
{
    head->rest = at->rest;
    head->line = at->number;
    head->has_header = has_header;
    return 1;
}
