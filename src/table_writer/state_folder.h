/*
 * A table's folder under state_dir. This layout is stored data (docs/commits.md):
 *
 *   v1/<source>/<table>/table.json    {"source": <the catalog's identity>, "name": [<level>...]}
 *                       journal/      journal/journal.h
 *                       failed/       table_writer/kept.h
 *
 * <source> is the first 32 hex digits of the SHA-256 of the identity; <table> is the same of the
 * name's levels, each followed by a NUL. table.json is durable before the folders beside it exist.
 */
#ifndef BERGFS_TABLE_WRITER_STATE_FOLDER_H
#define BERGFS_TABLE_WRITER_STATE_FOLDER_H

#include "base/buffer.h"

struct state_folder {
    char *directory, *journal, *failed; /* all NULL where there is no state_dir */
    char *description;                  /* the text of table.json */
};

/* Does no I/O. `state_dir` may be NULL. */
void state_folder_init(struct state_folder *state, const char *state_dir, const char *source,
                       const struct strings *name);
void state_folder_free(struct state_folder *state);
/* Makes the folder and table.json, unless they are there. */
int state_folder_create(const struct state_folder *state, struct error *err);
bool state_folder_has_journal(const struct state_folder *state);

/* Names each table of the source that has a journal folder. Logs what it cannot read. */
void state_folder_each_journal(const char *state_dir, const char *source,
                               void (*visit)(void *context, const struct strings *name,
                                             const char *journal),
                               void *context);

/*
 * An unmount returns before the daemon's last checkpoint, so the next mount waits for that. The
 * announcement is a lock on <source>, which lasts until the descriptor (or -1) is closed.
 */
int state_folder_announce_closing(const char *state_dir, const char *source);
void state_folder_await_closings(const char *state_dir, const char *source, int64_t patience_ms);

#endif
