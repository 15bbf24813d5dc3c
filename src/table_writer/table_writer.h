/* Owns one table's commit queue, journal, state folder and kept inputs. Thread-safe. */
#ifndef BERGFS_TABLE_WRITER_TABLE_WRITER_H
#define BERGFS_TABLE_WRITER_TABLE_WRITER_H

#include <pthread.h>

#include "base/background_job.h"
#include "journal/journal.h"
#include "table_writer/kept.h"

/* One for a mount; it outlives its writers. */
struct writer_settings {
    const char *state_dir; /* or NULL */
    bool journal;
    int64_t timeout_ms, refresh_ms, checkpoint_ms;
    int64_t kept_bytes; /* for each table */
};

/* Told when a journal record that can no longer apply has become the kept input `entry`. */
typedef void rejection_listener(void *context, const char *name, const struct error *reason,
                                const char *entry);

struct table_writer {
    struct table *table;
    const struct writer_settings *settings;
    struct state_folder state;
    struct commit_queue *queue;
    struct journal *_Atomic journal; /* NULL unless asked for or left by an earlier mount */

    /* Private. */
    rejection_listener *on_rejection;
    void *context;
    pthread_mutex_t journal_lock; /* for opening it */
    atomic_bool journal_looked_for;
    struct background_job *refresh; /* keeps the store off the path of a journaled append */
    _Atomic int64_t refreshed_ms;
};

/* Does no I/O. The table must outlive the writer. */
struct table_writer *table_writer_new(struct table *table, const struct writer_settings *settings,
                                      rejection_listener *on_rejection, void *context);
/* Checkpoints. No transaction may be left. */
void table_writer_free(struct table_writer *writer);

/* Starts to publish what earlier mounts left in the journal. */
int table_writer_recover(struct table_writer *writer, struct error *err);
int table_writer_checkpoint(struct table_writer *writer, struct error *err);
/* Loads the table again, but waits only briefly for a slow store. */
void table_writer_refresh(struct table_writer *writer);
bool table_writer_has_records(struct table_writer *writer);

/* Each base is a new reference. */
/* For appends: no older than `refresh`, unless there is a journal and the store is slow. */
const struct table_version *table_writer_append_base(struct table_writer *writer,
                                                     struct error *err);
/* The table as it is now, journaled rows included. */
const struct table_version *table_writer_fresh_base(struct table_writer *writer, struct error *err);

#endif
