/* One thing that a writer sent: rows, an action document or a rollback line. */
#ifndef BERGFS_TXN_DRAFT_INPUT_H
#define BERGFS_TXN_DRAFT_INPUT_H

#include "write/ingest.h"

enum input_role {
    ROLE_ROWS,
    ROLE_ROLLBACK,
    ROLE_DOCUMENT, /* only content says so */
    ROLE_UNDECIDED,
};

enum row_action { ROWS_APPEND, ROWS_OVERWRITE, ROWS_UPSERT, ROWS_DELETE };

/* The name of the action, as options name it. */
const char *row_action_name(enum row_action action);

/*
 * Makes the rows that were set aside durable, before the others commit. A later call for the same
 * spool replaces the earlier one, also with a report that has none.
 */
struct bad_row_keeper {
    int (*keep)(void *context, const struct spool *spool, enum row_action action,
                const struct read_report *report, struct error *err);
    void *context;
};

/* Owns its members, any of which may be NULL. */
struct input {
    char *name;
    enum input_role role;
    enum row_action action; /* if it is rows */
    snapshot_id since;      /* that an overwrite must find unchanged; NO_SNAPSHOT for the base's */
    struct spool *spool;    /* complete by the commit; NULL for a document that the daemon made */
    struct ingest *ingest;  /* has followed the spool with the schema and spec of the base */
    struct json *document;
    struct bad_row_keeper keeper; /* without one, a bad row fails the transaction */
};

void input_free(struct input *input);

#endif
