#include "fs/commit/quota.h"

#include "base/limits.h"

static const struct {
    int64_t limit;
    const char *what;
} stated[QUOTA_KINDS] = {
    [QUOTA_TRANSACTIONS] = {LIMIT_OPEN_TRANSACTIONS, "open transactions"},
    [QUOTA_STAGED_FILES] = {LIMIT_STAGED_FILES, "staged files"},
    [QUOTA_BYTES] = {LIMIT_STAGED_BYTES, "bytes of open and staged input"},
};

void quota_init(struct quota *quota)
{
    for (size_t kind = 0; kind < QUOTA_KINDS; kind++) {
        quota->limit[kind] = stated[kind].limit;
        atomic_init(&quota->used[kind], 0);
    }
}

int quota_take(struct quota *quota, enum quota_kind kind, int64_t amount, struct error *err)
{
    int64_t used = quota->used[kind];
    do {
        if (amount > quota->limit[kind] - used)
            return error_set(err, EFBIG, "this would pass the mount's limit of %lld %s",
                             (long long)quota->limit[kind], stated[kind].what);
    } while (!atomic_compare_exchange_weak(&quota->used[kind], &used, used + amount));
    return 0;
}

void quota_give_back(struct quota *quota, enum quota_kind kind, int64_t amount)
{
    quota->used[kind] -= amount;
}

int quota_write(struct quota *quota, struct spool *spool, int64_t offset, struct slice bytes,
                struct error *err)
{
    int64_t size = spool_size(spool), end;
    if (__builtin_add_overflow(offset, bytes.size, &end))
        end = INT64_MAX;
    end = MAX(end, size);
    if (quota_take(quota, QUOTA_BYTES, end - size, err) < 0)
        return -1;
    int result = spool_write(spool, offset, bytes, err);
    quota_give_back(quota, QUOTA_BYTES, end - spool_size(spool));
    return result;
}

int quota_append(struct quota *quota, struct spool *spool, struct slice bytes, struct sink reader,
                 struct error *err)
{
    int64_t end = spool_size(spool) + (int64_t)bytes.size;
    if (quota_take(quota, QUOTA_BYTES, (int64_t)bytes.size, err) < 0)
        return -1;
    int result = spool_append_beside(spool, bytes, reader, err);
    quota_give_back(quota, QUOTA_BYTES, end - spool_size(spool));
    return result;
}

int quota_resize(struct quota *quota, struct spool *spool, int64_t size, struct error *err)
{
    int64_t charged = MAX(size, spool_size(spool));
    if (quota_take(quota, QUOTA_BYTES, charged - spool_size(spool), err) < 0)
        return -1;
    int result = spool_resize(spool, size, err);
    quota_give_back(quota, QUOTA_BYTES, charged - spool_size(spool));
    return result;
}
