/* Checks an append and makes it ready to be a record. */
#ifndef BERGFS_JOURNAL_ENTRY_H
#define BERGFS_JOURNAL_ENTRY_H

#include "journal/journal.h"
#include "journal/record.h"

/* Zero is empty. */
struct entry {
    struct record record; /* borrows from the append and from the buffers below */
    struct ingest *ingest;
    struct json *options;
    struct buffer input, manifest;
    struct new_files files; /* written, or added in place; durable */
    struct strings paths;   /* the real paths of those files */
    int64_t rows;
    struct read_report report;
};

/* Takes over the input's ingest, and gives the record its id and digest. */
int entry_begin(struct entry *entry, const struct journal_append *append, struct error *err);
/* Does the rest. If no record follows, discard `files`. */
int entry_prepare(struct entry *entry, const struct journal_append *append, struct error *err);
void entry_free(struct entry *entry);

#endif
