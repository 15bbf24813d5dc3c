#include "store/retry.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "store/http_headers.h"

#define FIRST_PAUSE_MS 50
#define LONGEST_PAUSE_MS 2000

static _Atomic int64_t patience = MINUTE_MS;

void retry_set_patience_ms(int64_t patience_ms)
{
    patience = patience_ms;
}

int64_t retry_patience_ms(void)
{
    return patience;
}

int64_t retry_after_ms(const struct http_response *response)
{
    const char *text = http_response_header(response, "Retry-After");
    int64_t value;
    if (text && slice_to_int64(slice_of(text), &value) && value >= 0)
        return MIN(value, SECONDS_PER_DAY) * SECOND_MS;
    if (!http_date_parse(text, &value))
        return -1;
    /* By the server's own clock, if it tells the time. */
    int64_t now_ms = clock_now_ms();
    http_date_parse(http_response_header(response, "Date"), &now_ms);
    return MAX(value - now_ms, 0);
}

int retry_wait_out(const struct http_response *response, int attempt, int64_t deadline_ms,
                   struct error *err)
{
    int64_t asked_ms = MAX(retry_after_ms(response), 0);
    int64_t spare_ms = deadline_ms - clock_monotonic_ms() - asked_ms;
    if (spare_ms <= 0)
        return 0;
    /* The random part keeps clients that were told the same time apart. */
    if (cancel_sleep_ms(asked_ms, err) < 0 ||
        cancel_backoff(attempt, FIRST_PAUSE_MS, MIN(spare_ms, LONGEST_PAUSE_MS), err) < 0)
        return -1;
    return 1;
}
