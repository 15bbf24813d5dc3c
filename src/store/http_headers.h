/* The values of HTTP headers. Each reader accepts NULL. */
#ifndef BERGFS_STORE_HTTP_HEADERS_H
#define BERGFS_STORE_HTTP_HEADERS_H

#include <stdbool.h>
#include <stdint.h>

struct content_range {
    int64_t first, last, total;
};

/* "bytes 0-9/10". */
bool content_range_parse(const char *text, struct content_range *out);
/* "Fri, 25 Dec 2026 05:44:42 GMT" */
bool http_date_parse(const char *text, int64_t *time_ms);
char *http_date_format(int64_t time_ms);

#endif
