#include "model/snapshot_order.h"

#include "model/metadata.h"

static int compare_ids(const void *a, const void *b)
{
    const struct snapshot *left = *(const struct snapshot *const *)a;
    const struct snapshot *right = *(const struct snapshot *const *)b;
    return (left->id > right->id) - (left->id < right->id);
}

static int compare_commit_order(const void *a, const void *b)
{
    const struct snapshot *left = *(const struct snapshot *const *)a;
    const struct snapshot *right = *(const struct snapshot *const *)b;
    if (left->sequence_number != right->sequence_number)
        return left->sequence_number < right->sequence_number ? -1 : 1;
    if (left->timestamp_ms != right->timestamp_ms)
        return left->timestamp_ms < right->timestamp_ms ? -1 : 1;
    return compare_ids(a, b);
}

/* Format v1 has no sequence numbers, and there a child may be stamped before its parent. */
static bool may_follow(const struct snapshot *before, const struct snapshot *after)
{
    if (before->sequence_number != after->sequence_number)
        return before->sequence_number < after->sequence_number;
    return before->timestamp_ms <= after->timestamp_ms || after->parent_id == before->id;
}

/* Some writers keep snapshots in a hash map, and list them in its order. */
int snapshots_put_in_order(void *context, struct error *err)
{
    struct metadata *metadata = context;
    const struct snapshot **snapshots = metadata->snapshots.items;
    size_t count = metadata->snapshots.count;
    bool in_commit_order = true, in_id_order = true;
    for (size_t i = 0; i < count; i++) {
        VECTOR_PUSH(&metadata->snapshots_by_id, snapshots[i]);
        in_commit_order &= i == 0 || may_follow(snapshots[i - 1], snapshots[i]);
        in_id_order &= i == 0 || snapshots[i - 1]->id < snapshots[i]->id;
    }
    if (!in_commit_order)
        qsort(snapshots, count, sizeof *snapshots, compare_commit_order);
    if (in_id_order)
        return 0;
    const struct snapshot **by_id = metadata->snapshots_by_id.items;
    qsort(by_id, count, sizeof *by_id, compare_ids);
    for (size_t i = 1; i < count; i++)
        if (by_id[i - 1]->id == by_id[i]->id)
            return error_set(err, EINVAL, "two snapshots have the id %s",
                             snapshot_id_text(by_id[i]->id).text);
    return 0;
}
