#include "store/http_headers.h"

#include <time.h>

#include "base/memory.h"
#include "base/slice.h"

static bool take_number(const char **text, char end, int64_t *out)
{
    struct slice digits = {*text, strspn(*text, "0123456789")};
    if (digits.data[digits.size] != end)
        return false;
    *text += digits.size + (end != '\0');
    return slice_to_int64(digits, out);
}

bool content_range_parse(const char *text, struct content_range *out)
{
    if (!text || !text_starts_with(text, "bytes "))
        return false;
    text += strlen("bytes ");
    return take_number(&text, '-', &out->first) && take_number(&text, '/', &out->last) &&
           take_number(&text, '\0', &out->total) && out->first <= out->last &&
           out->last < out->total;
}

bool http_date_parse(const char *text, int64_t *time_ms)
{
    struct tm utc = {0};
    if (!text || !strptime(text, "%a, %d %b %Y %H:%M:%S GMT", &utc))
        return false;
    *time_ms = (int64_t)timegm(&utc) * 1000;
    return true;
}

char *http_date_format(int64_t time_ms)
{
    struct tm utc;
    char text[64];
    gmtime_r(&(time_t){time_ms / 1000}, &utc);
    strftime(text, sizeof text, "%a, %d %b %Y %H:%M:%S GMT", &utc);
    return mem_strdup(text);
}
