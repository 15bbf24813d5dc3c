#include "scan/flaw.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/map.h"

#define QUIET_MS 60000

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct report {
    uint64_t hash;
    int64_t time_ms;
} reported[256]; /* by hash; a collision only repeats a warning */

static bool is_news(const char *table, const char *sentence)
{
    SCOPED(buffer_free) struct buffer key = {0};
    buffer_add_text(&key, table);
    for (; *sentence; sentence++)
        if (!is_digit(*sentence))
            buffer_add_char(&key, *sentence);
    struct report now = {hash_bytes(buffer_slice(&key)), clock_monotonic_ms()};
    HOLD(&lock);
    struct report *last = &reported[now.hash % COUNT_OF(reported)];
    if (last->hash == now.hash && now.time_ms - last->time_ms < QUIET_MS)
        return false;
    *last = now;
    return true;
}

void flaw_report(const struct table_version *version, const char *path, const char *format, ...)
{
    char sentence[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    if (is_news(table_io_root(version->io), sentence))
        log_warning("%s: %s", path, sentence);
}
