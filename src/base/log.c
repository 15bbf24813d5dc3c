#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <syslog.h>

#include "base/clock.h"
#include "base/lock.h"

#define RECENT_COUNT 200

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards all below */
static enum log_target target = LOG_TO_STDERR;
static struct {
    int64_t time_ms;
    char *text;
} recent[RECENT_COUNT]; /* a ring */
static size_t recent_total;

void log_set_target(enum log_target new_target)
{
    HOLD(&lock);
    target = new_target;
    if (target == LOG_TO_SYSLOG)
        openlog("bergfs", LOG_PID, LOG_DAEMON);
}

/* A failure that repeats, as under a polling reader, only moves its time. */
static bool remember(const char *text)
{
    size_t last = (recent_total + RECENT_COUNT - 1) % RECENT_COUNT;
    bool is_new = !text_equal(recent[last].text, text);
    if (is_new) {
        last = recent_total++ % RECENT_COUNT;
        free(recent[last].text);
        recent[last].text = mem_strdup(text);
    }
    recent[last].time_ms = clock_now_ms();
    return is_new;
}

static void emit(int priority, const char *format, va_list arguments)
{
    char text[4096];
    vsnprintf(text, sizeof(text), format, arguments);
    /* Names come from tables: they must not forge lines or drive a terminal. */
    for (char *at = text; *at; at++)
        if ((uint8_t)*at < ' ' || *at == 0x7f)
            *at = '?';

    pthread_mutex_lock(&lock);
    bool is_new = priority == LOG_INFO || remember(text);
    enum log_target where = target;
    pthread_mutex_unlock(&lock);

    if (is_new && where == LOG_TO_SYSLOG)
        syslog(priority, "%s", text);
    else if (is_new)
        fprintf(stderr, "bergfs: %s\n", text);
}

void log_info(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    emit(LOG_INFO, format, arguments);
    va_end(arguments);
}

void log_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    emit(LOG_WARNING, format, arguments);
    va_end(arguments);
}

void log_failure(const char *subject, const struct error *err)
{
    log_warning("%s: %s", subject, err->message);
}

void log_write_recent(struct buffer *out)
{
    HOLD(&lock);
    for (size_t i = recent_total - MIN(recent_total, RECENT_COUNT); i < recent_total; i++) {
        time_format(out, recent[i % RECENT_COUNT].time_ms);
        buffer_printf(out, "\t%s\n", recent[i % RECENT_COUNT].text);
    }
}
