#include "txn/commit/pacing.h"

#include "base/clock.h"
#include "base/file.h"

#define NOTE_NAME "metadata/bergfs-waiting.text"
#define LOSSES_PER_NOTE 6
#define COMMITS_PER_LOOK 16 /* and at least MS_PER_LOOK */
#define MS_PER_LOOK 100
#define QUIET_MS 500 /* without a lost race, rivals count as gone */
#define LONGEST_PAUSE_MS 10000

static int64_t jitter(int64_t most)
{
    return (int64_t)(random_u64() % (uint64_t)(most + 1));
}

/* Replaces the note with one that asks for `ask_ms`, or removes it for 0. */
static void write_note(const struct table_version *version, int64_t ask_ms)
{
    struct error ignored;
    AUTO(free) char *path = path_join(table_io_root(version->io), NOTE_NAME);
    AUTO(free) char *text = mem_printf("%lld", (long long)ask_ms);
    if (ask_ms)
        store_replace(table_io_store(version->io), path, slice_of(text), &ignored);
    else
        table_io_remove(version->io, path, &ignored);
}

/* The pause that a note asks for, or 0. Each note is honoured once. */
static int64_t take_note(const struct table_version *version)
{
    AUTO(free) char *path = path_join(table_io_root(version->io), NOTE_NAME);
    SCOPED(buffer_free) struct buffer text = {0};
    int64_t ask_ms = 0;
    if (store_get(table_io_store(version->io), path, 32, &text, &(struct error){0}) < 0)
        return 0;
    write_note(version, 0);
    slice_to_int64(buffer_slice(&text), &ask_ms);
    return MIN(MAX(ask_ms, 0), LONGEST_PAUSE_MS);
}

bool pacing_expects_news(const struct pacing *pacing, int64_t now_ms)
{
    return pacing->setbacks || now_ms < pacing->contended_until_ms ||
           now_ms - pacing->ended_ms > QUIET_MS;
}

static int64_t pause_after_loss(struct pacing *pacing, const struct table_version *version,
                                int64_t took_ms)
{
    pacing->contended_until_ms = pacing->ended_ms + MAX(QUIET_MS, 16 * took_ms);
    /* Enough to lose the attempt that is under way, back off, and make another. */
    if (version && pacing->setbacks % LOSSES_PER_NOTE == 0) {
        write_note(version, 4 * took_ms);
        pacing->left_note = true;
    }
    return jitter(took_ms * MIN(pacing->setbacks - 1, 2) / 2);
}

static int64_t pause_after_win(struct pacing *pacing, const struct table_version *version,
                               int64_t took_ms)
{
    int64_t pause_ms = pacing->ended_ms < pacing->contended_until_ms ? jitter(took_ms) : 0;
    if (version && ++pacing->commits >= COMMITS_PER_LOOK &&
        pacing->ended_ms - pacing->looked_ms >= MS_PER_LOOK) {
        pacing->commits = 0;
        pacing->looked_ms = pacing->ended_ms;
        pause_ms += take_note(version);
    }
    return pause_ms;
}

int64_t pacing_pause_ms(struct pacing *pacing, const struct batch *batch,
                        enum publish_outcome outcome, int64_t began_ms)
{
    pacing->ended_ms = clock_monotonic_ms();
    int64_t took_ms = MIN(pacing->ended_ms - began_ms + 1, LONGEST_PAUSE_MS / 4);
    pacing->setbacks = outcome != PUBLISH_DONE ? pacing->setbacks + 1 : 0;
    if (outcome == PUBLISH_FAILED || outcome == PUBLISH_UNKNOWN)
        return jitter((int64_t)4 << MIN(pacing->setbacks, 8));
    AUTO(table_version_unref) const struct table_version *version = table_known(batch->table);
    if (outcome == PUBLISH_LOST)
        return pause_after_loss(pacing, version, took_ms);
    if (pacing->left_note && version)
        write_note(version, 0);
    pacing->left_note = false;
    return batch->changed_table ? pause_after_win(pacing, version, took_ms) : 0;
}
