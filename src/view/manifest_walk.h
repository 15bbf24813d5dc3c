/* Manifests with their statistics. Those are large, so few manifests are held at a time. */
#ifndef BERGFS_VIEW_MANIFEST_WALK_H
#define BERGFS_VIEW_MANIFEST_WALK_H

#include "scan/plan.h"

/* Calls `visit` with each live file of the manifests, oldest first. */
int manifest_walk(const struct table_version *version, const struct manifest_file *listed,
                  size_t count,
                  int (*visit)(void *context, const struct data_file *file, struct error *err),
                  void *context, struct error *err);

#endif
