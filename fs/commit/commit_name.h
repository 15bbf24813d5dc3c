/* What a name under commit/ means. Names are relative to commit/, and not temporary. */
#ifndef BERGFS_FS_COMMIT_COMMIT_NAME_H
#define BERGFS_FS_COMMIT_COMMIT_NAME_H

#include "txn/draft/input.h"

#define ONCE_PREFIX "once/"

/* Sets the role, the action and `since`. A name that means nothing when `strict` is EPERM. */
int commit_name_parse(const char *name, bool strict, struct input *out, struct error *err);
/* Whether `strict` makes a difference to it. */
bool commit_name_depends_on_strictness(const char *name);
/* For rows that were appended under this name: what its writer may have expected, or NULL. */
char *commit_name_warning(const char *name);
/* Whether a file of this base name is staged until it is renamed. */
bool commit_name_is_temporary(const char *name);

#endif
