/* Reads what S3 and STS answer. No I/O. */
#ifndef BERGFS_STORE_S3_REPLY_H
#define BERGFS_STORE_S3_REPLY_H

#include "base/arena.h"
#include "store/store.h"

/* An element. Attributes are dropped, and so is the text of one that has children. */
struct xml {
    const char *name, *text;
    struct xml *parent, *first, *last, *next;
};

/* NULL unless it is well-formed, shallow and free of a document type. */
const struct xml *xml_parse(struct arena *arena, struct slice text);
/* Both accept NULL, and give it where there is no such element. */
const struct xml *xml_child(const struct xml *parent, const char *name);
const char *xml_text(const struct xml *parent, const char *name);

/* One page of ListObjectsV2. Entries are named by their whole key; a directory's ends in a slash.
 */
struct list_page {
    struct arena arena;
    VECTOR(struct store_entry) entries;
    const char *next_token; /* NULL on the last page */
};

int list_page_parse(struct slice text, struct list_page *page, struct error *err);
void list_page_free(struct list_page *page);

struct content_range {
    int64_t first, last, total;
};

/* "bytes 0-9/10". Both accept NULL. */
bool content_range_parse(const char *text, struct content_range *out);
/* "Fri, 25 Dec 2026 05:44:42 GMT" */
bool http_date_parse(const char *text, int64_t *time_ms);

#endif
