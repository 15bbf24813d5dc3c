/*
 * The inputs of a table's failed transactions, on disk. This layout is stored data:
 *
 *   failed/inputs/<entry>     the bytes as they were written
 *   failed/reasons/<entry>    {"name": <under commit/>, "complete": <bool>, "error": <sentence>},
 *                             and where they apply "options": {...} and "strict": true
 *
 * An entry is `<number>-<base name>`. It exists while its input does; the reason is durable first
 * and goes last. Mounts may share the folder: adding locks it, and a claim locks the input.
 */
#ifndef BERGFS_TABLE_WRITER_KEPT_H
#define BERGFS_TABLE_WRITER_KEPT_H

#include "base/json.h"
#include "base/spool.h"
#include "table_writer/state_folder.h"

struct kept_reason {
    const char *name;
    bool complete; /* false if the writer was stopped before it had written everything */
    const char *error;
    const struct json *options; /* of its transaction, or NULL */
    bool strict;                /* how its name was read */
};

/* Durably; returns the new entry's name. Nothing is evicted: past `budget` it is EFBIG. */
char *kept_add(const struct state_folder *state, const struct kept_reason *reason,
               const struct spool *input, int64_t budget, struct error *err);
/* Adds the entries, oldest first. */
int kept_list(const struct state_folder *state, struct strings *entries, struct error *err);
/* A descriptor of the input. ENOENT if there is no such entry. */
int kept_open(const struct state_folder *state, const char *entry, struct error *err);
/* The same, but EBUSY while another claim's descriptor is open. */
int kept_claim(const struct state_folder *state, const char *entry, struct error *err);
/* `out` points into the JSON that is returned. */
struct json *kept_read_reason(const struct state_folder *state, const char *entry,
                              struct kept_reason *out, struct error *err);
int kept_write_reason(const struct state_folder *state, const char *entry,
                      const struct kept_reason *reason, struct error *err);
/* Durably, so that an input that has committed does not come back. */
int kept_remove(const struct state_folder *state, const char *entry, struct error *err);
/* Gives all entries to another table, under new numbers. */
int kept_move_all(const struct state_folder *from, const struct state_folder *to,
                  struct error *err);

#endif
