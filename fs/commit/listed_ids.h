/*
 * The ids that `ls once/` shows. To a writer a name there never exists, so that it can be sent
 * again in any way. It does for a while to whoever has just listed it, who will look at it next.
 * Thread-safe.
 */
#ifndef BERGFS_FS_COMMIT_LISTED_IDS_H
#define BERGFS_FS_COMMIT_LISTED_IDS_H

#include "fs/commit/area.h"

struct listed_ids *listed_ids_new(void);
void listed_ids_free(struct listed_ids *listed);

/* Adds those that are taken on the place's branch. */
int listed_ids_list(const struct place *place, struct listing *listing, struct error *err);
bool listed_ids_exists_for(struct listed_ids *listed, const char *id, pid_t thread);

#endif
