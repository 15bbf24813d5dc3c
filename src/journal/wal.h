/* One journal on disk: a locked directory of segments, and its records in memory. Thread-safe. */
#ifndef BERGFS_JOURNAL_WAL_H
#define BERGFS_JOURNAL_WAL_H

#include "journal/segment.h"

/*
 * Invariants:
 * 1. Records are numbered from 1 without a gap, and wal_append returns only after the sync.
 * 2. A segment is named by its first number and holds all up to the next segment's first. Anything
 *    further in it was never acknowledged, so starting a segment takes back a write that failed.
 * 3. Only the daemon that made a journal appends to it. A copy of the directory can therefore never
 *    give one number two meanings.
 * 4. A segment is deleted only when the table says that all its records are folded.
 */
struct wal;

struct wal_record {
    int64_t number;
    int64_t lost_from; /* not 0: it has no bytes and stands for the damaged records from here on */
    size_t size;
    char bytes[];
};

struct wal_records {
    const struct wal_record **items;
    size_t count, capacity;
};

struct wals {
    struct wal **items;
    size_t count, capacity;
};

/* Makes a new journal in `parent`. */
struct wal *wal_create(const char *parent, const char *table_uuid, struct error *err);
/*
 * Locks and reads the journals in these directories, and adds them to `out`, oldest first. Only
 * those that a daemon holds stay in the list. One that cannot be read is reported and left alone.
 */
void wal_adopt_all(struct strings *directories, struct wals *out);
/* If all records were released, deletes the segments. The empty directory stays. */
void wal_close(struct wal *wal);
/*
 * For a journal with no record, and no append under way: deletes the segments and gives up the
 * lock, so that it holds no descriptor. False if that could not be done.
 */
bool wal_rest(struct wal *wal);
/* Before the next append. False if it has rested too long, or is locked: make a new one then. */
bool wal_wake(struct wal *wal);
bool wal_is_resting(const struct wal *wal);
/* Whether a journal's directory has segments. */
bool wal_exists(const char *directory);

const struct segment_header *wal_identity(const struct wal *wal);
const char *wal_directory(const struct wal *wal);

/* ETIMEDOUT when a failed write could not be taken back, so that a recovery may still find it. */
int wal_append(struct wal *wal, struct slice record, struct error *err);
/* Adds the records that are not released, in order. They are lent until wal_release. */
void wal_list(struct wal *wal, struct wal_records *out);
/* Forgets the records up to a number, and deletes the segments that hold no others. */
void wal_release(struct wal *wal, int64_t last_number);

#endif
