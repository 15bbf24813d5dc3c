#include "view/manifest_walk.h"

#include "base/limits.h"

#define MANIFESTS_AT_ONCE 32
#define MANIFEST_BYTES_AT_ONCE (1 * MIB)

static size_t count_to_load(const struct manifest_file *listed, size_t count)
{
    size_t taken = 0;
    for (int64_t room = MANIFEST_BYTES_AT_ONCE; room > 0 && taken < MIN(count, MANIFESTS_AT_ONCE);
         taken++)
        room -= MAX(listed[taken].length, 0);
    return taken;
}

int manifest_walk(const struct table_version *version, const struct manifest_file *listed,
                  size_t count,
                  int (*visit)(void *context, const struct data_file *file, struct error *err),
                  void *context, struct error *err)
{
    AUTO(free) struct manifest_file *ordered = plan_order_manifests(listed, &count);
    int result = 0;
    for (size_t first = 0, taken; result == 0 && first < count; first += taken) {
        taken = count_to_load(ordered + first, count - first);
        const struct manifest *loaded[MANIFESTS_AT_ONCE];
        if (manifest_load_all(version, ordered + first, taken, WITH_METRICS, loaded, err) < 0)
            return -1;
        for (size_t i = 0; i < taken; i++) {
            for (size_t entry = 0; result == 0 && entry < loaded[i]->count; entry++)
                if (loaded[i]->entries[entry].status != ENTRY_DELETED)
                    result = visit(context, &loaded[i]->entries[entry], err);
            manifest_unref(loaded[i]);
        }
    }
    return result;
}
