/* What a name under commit/ means. */
#ifndef BERGFS_FS_COMMIT_COMMIT_NAME_H
#define BERGFS_FS_COMMIT_COMMIT_NAME_H

#include "txn/draft/input.h"

#define ONCE_PREFIX "once/"

/* Sets the role, the action and `since`. `name` is relative to commit/, and not temporary. */
int commit_name_parse(const char *name, struct input *out, struct error *err);
/* Whether a file of this base name is staged until it is renamed. */
bool commit_name_is_temporary(const char *name);

#endif
