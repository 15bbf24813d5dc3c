#include "base/metrics.h"

#include "base/lock.h"
#include "base/map.h"

struct series {
    int64_t value;
    char name[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map all_series; /* lock */

void metrics_add(const char *name, int64_t amount)
{
    struct slice key = slice_of(name);
    HOLD(&lock);
    struct series *series = map_get(&all_series, key);
    if (!series) {
        series = mem_zalloc(1, sizeof(*series) + key.size + 1);
        key.data = memcpy(series->name, name, key.size);
        map_put(&all_series, key, series);
    }
    series->value += amount;
}

int64_t metrics_get(const char *name)
{
    HOLD(&lock);
    const struct series *series = map_get(&all_series, slice_of(name));
    return series ? series->value : 0;
}

void metrics_write(struct buffer *out)
{
    SCOPED(strings_free) struct strings lines = {0};
    pthread_mutex_lock(&lock);
    const struct map_entry *entry;
    for (size_t cursor = 0; (entry = map_next(&all_series, &cursor));) {
        const struct series *series = entry->value;
        strings_add_owned(&lines, mem_printf("%s %lld\n", series->name, (long long)series->value));
    }
    pthread_mutex_unlock(&lock);
    strings_sort(&lines);

    AUTO(free) char *previous = NULL;
    for (size_t i = 0; i < lines.count; i++) {
        char *family = mem_strndup(lines.items[i], strcspn(lines.items[i], "{ "));
        if (!text_equal(family, previous))
            buffer_printf(out, "# TYPE %s %s\n", family,
                          text_ends_with(family, "_total") ? "counter" : "gauge");
        buffer_add_text(out, lines.items[i]);
        free(previous);
        previous = family;
    }
}
