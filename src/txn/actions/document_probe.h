/* Tells an action document from rows while the input arrives, and finds where the document ends. */
#ifndef BERGFS_TXN_ACTIONS_DOCUMENT_PROBE_H
#define BERGFS_TXN_ACTIONS_DOCUMENT_PROBE_H

#include "base/json.h"
#include "base/spool.h"

enum probe_verdict { PROBE_UNDECIDED, PROBE_ROWS, PROBE_DOCUMENT };

/* Zero is the start of an input. */
struct document_probe {
    enum probe_verdict verdict;
    struct buffer text; /* all that was fed, unless its first byte already meant rows */
    size_t followed;    /* how much of the text the next three describe */
    size_t depth;
    bool in_string, after_backslash;
    size_t checked_bytes; /* the sum over all syntax checks so far */
};

void document_probe_free(struct document_probe *probe);
/* Fails on JSON that nothing could mend. Once the verdict is rows, feed no more. */
int document_probe_feed(struct document_probe *probe, struct slice bytes, struct error *err);
/* At the end of the input: sets `document`, to NULL for rows. A cut document is EINVAL. */
int document_probe_finish(struct document_probe *probe, struct json **document, struct error *err);
/* Both steps over a complete input. */
int document_probe_spool(const struct spool *input, struct json **document, struct error *err);

#endif
