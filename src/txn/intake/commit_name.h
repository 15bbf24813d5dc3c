/* What a name under commit/ means. */
#ifndef BERGFS_TXN_INTAKE_COMMIT_NAME_H
#define BERGFS_TXN_INTAKE_COMMIT_NAME_H

#include "txn/transaction.h"

#define ONCE_PREFIX "once/"

enum input_role {
    ROLE_ROWS,
    ROLE_ROLLBACK,
    ROLE_DOCUMENT, /* only content says so */
    ROLE_UNDECIDED,
};

struct commit_name {
    enum input_role role;
    enum row_action action; /* if it is rows */
    snapshot_id since;      /* of `overwrite@<id>`, else NO_SNAPSHOT */
    const char *id;         /* of `once/<id>`, inside the name; else NULL */
};

/* `name` is relative to commit/, and not temporary. */
int commit_name_parse(const char *name, struct commit_name *out, struct error *err);
/* Whether a file of this base name is staged until it is renamed. */
bool commit_name_is_temporary(const char *name);

#endif
