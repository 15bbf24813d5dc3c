/* What the writers of one mount may hold before they commit. Thread-safe. */
#ifndef BERGFS_FS_COMMIT_QUOTA_H
#define BERGFS_FS_COMMIT_QUOTA_H

#include "base/spool.h"

enum quota_kind { QUOTA_TRANSACTIONS, QUOTA_STAGED_FILES, QUOTA_BYTES, QUOTA_KINDS };

struct quota {
    int64_t limit[QUOTA_KINDS];
    _Atomic int64_t used[QUOTA_KINDS];
};

/* Sets the stated limits. */
void quota_init(struct quota *quota);
/* EFBIG past the limit. */
int quota_take(struct quota *quota, enum quota_kind kind, int64_t amount, struct error *err);
void quota_give_back(struct quota *quota, enum quota_kind kind, int64_t amount);

/* As the functions of base/spool.h, for a spool whose size counts as QUOTA_BYTES. */
int quota_write(struct quota *quota, struct spool *spool, int64_t offset, struct slice bytes,
                struct error *err);
int quota_append(struct quota *quota, struct spool *spool, struct slice bytes, struct sink reader,
                 struct error *err);
int quota_resize(struct quota *quota, struct spool *spool, int64_t size, struct error *err);

#endif
