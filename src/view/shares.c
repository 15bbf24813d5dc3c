#include "view/shares.h"

#include "base/lock.h"
#include "view/fingerprint.h"

#define SET_COUNT (1 << 16)
#define SET_SHARES 4
#define MOST_DELETES 64 /* hashing more for each file would cost as much as reading it */

struct share_key {
    uint64_t halves[2];
};

struct share {
    struct share_key key;
    int64_t bytes;
};

/* Each set has its newest share first. A page of this takes memory only once it is written. */
static struct share sets[SET_COUNT][SET_SHARES];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

struct share_kind share_kind_of(const struct plan *plan, const struct selection *selection,
                                enum row_format format)
{
    const char *mapping = metadata_property(plan->version->metadata, PROPERTY_NAME_MAPPING);
    SCOPED(buffer_free) struct buffer text = {0};
    file_cache_key(&text, plan->version, plan->version->metadata->location);
    buffer_printf(&text, "\n%d %s %s %s", format, fingerprint_columns(selection->shown).text,
                  selection->condition.text, mapping ? mapping : "");
    return (struct share_kind){plan, selection, sha256_of(buffer_slice(&text))};
}

static bool make_key(const struct share_kind *kind, const struct data_file *file,
                     struct share_key *key)
{
    SCOPED(file_list_free) struct file_list deletes = {0};
    if (kind->plan->deletes.count > MOST_DELETES)
        plan_deletes_for(kind->plan, file, &deletes);
    if (deletes.count > MOST_DELETES)
        return false;
    struct sha256_text hash =
        selection_fingerprint_file(kind->selection, kind->plan, file, &kind->hash);
    *key = (struct share_key){0};
    for (size_t i = 0; i < 2 * sizeof(*key); i++)
        key->halves[i % 2] = key->halves[i % 2] << 4 | (uint64_t)hex_digit(hash.text[i]);
    return true;
}

/* SET_SHARES if the set lacks it. */
static size_t find_share(const struct share *set, const struct share_key *key)
{
    size_t i = 0;
    while (i < SET_SHARES && memcmp(&set[i].key, key, sizeof(*key)) != 0)
        i++;
    return i;
}

int64_t share_recall(const struct share_kind *kind, const struct data_file *file)
{
    struct share_key key;
    if (!make_key(kind, file, &key))
        return NO_SHARE;
    HOLD(&lock);
    const struct share *set = sets[key.halves[0] % SET_COUNT];
    size_t found = find_share(set, &key);
    return found < SET_SHARES ? set[found].bytes : NO_SHARE;
}

void share_remember(const struct share_kind *kind, const struct data_file *file, int64_t bytes)
{
    struct share_key key;
    if (!make_key(kind, file, &key))
        return;
    HOLD(&lock);
    struct share *set = sets[key.halves[0] % SET_COUNT];
    size_t replaced = find_share(set, &key);
    memmove(set + 1, set, MIN(replaced, SET_SHARES - 1) * sizeof(*set));
    set[0] = (struct share){key, bytes};
}
