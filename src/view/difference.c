#include "view/difference.h"

#include "base/arena.h"
#include "base/cancel.h"
#include "base/limits.h"
#include "base/map.h"
#include "base/spool.h"

#define PART_BITS 4
#define PART_COUNT (1 << PART_BITS)
#define DEEPEST_LEVEL 8
#define RUN_BYTES (64 * KIB)

/* Records in a scratch file, each a header and a key, in runs that start with their size. */
struct record_file {
    struct spool *spool;
    struct buffer run;
};

struct record_header {
    uint64_t number; /* how many times a key cancels, or which candidate it is */
    uint64_t key_size;
};

struct part {
    struct record_file cancelling, candidates;
};

/* Counts keys in `counts` until that outgrows the budget; from then on, all go to `parts`. */
struct level {
    struct difference *difference;
    int depth;
    struct arena arena;
    struct map counts; /* of uint64_t */
    struct part *parts;
};

struct difference {
    size_t budget;
    uint64_t candidate_count;
    struct buffer cancelled;
    struct level top;
};

typedef int record_taker(struct level *level, struct slice key, uint64_t number, struct error *err);

static int flush_run(struct record_file *file, struct error *err)
{
    if (!file->run.size)
        return 0;
    if (!file->spool)
        file->spool = spool_new();
    uint64_t size = file->run.size - sizeof(size);
    memcpy(file->run.data, &size, sizeof(size));
    int result = spool_write(file->spool, spool_size(file->spool), buffer_slice(&file->run), err);
    buffer_free(&file->run);
    return result;
}

static int write_record(struct record_file *file, struct slice key, uint64_t number,
                        struct error *err)
{
    if (!file->run.size)
        buffer_extend(&file->run, sizeof(uint64_t));
    buffer_add(&file->run, &(struct record_header){number, key.size}, sizeof(struct record_header));
    buffer_add_slice(&file->run, key);
    return file->run.size < RUN_BYTES ? 0 : flush_run(file, err);
}

static void record_file_free(struct record_file *file)
{
    if (file->spool)
        spool_unref(TAKE(file->spool));
    buffer_free(&file->run);
}

/* Hands each record to `take`, and frees the file. */
static int replay(struct record_file *file, record_taker *take, struct level *level,
                  struct error *err)
{
    SCOPED(buffer_free) struct buffer run = {0};
    if (flush_run(file, err) < 0)
        return -1;
    for (int64_t offset = 0; file->spool && offset < spool_size(file->spool);) {
        uint64_t size;
        if (cancel_check(err) < 0 ||
            spool_read(file->spool, offset, &size, sizeof(size), err) < 0 ||
            spool_read(file->spool, offset + (int64_t)sizeof(size), buffer_reserve(&run, size),
                       size, err) < 0)
            return -1;
        offset += (int64_t)(sizeof(size) + size);
        struct record_header header;
        for (size_t at = 0; at < size; at += sizeof(header) + header.key_size) {
            memcpy(&header, run.data + at, sizeof(header));
            struct slice key = {run.data + at + sizeof(header), header.key_size};
            if (take(level, key, header.number, err) < 0)
                return -1;
        }
    }
    record_file_free(file);
    return 0;
}

/* From the high bits of the hash, since the map uses the low ones. */
static struct part *part_of(const struct level *level, struct slice key)
{
    return &level->parts[hash_bytes(key) >> (64 - PART_BITS * (level->depth + 1)) &
                         (PART_COUNT - 1)];
}

static int spill(struct level *level, struct error *err)
{
    level->parts = mem_zalloc(PART_COUNT, sizeof(struct part));
    size_t cursor = 0;
    for (const struct map_entry *entry; (entry = map_next(&level->counts, &cursor));) {
        const uint64_t *count = entry->value;
        if (write_record(&part_of(level, entry->key)->cancelling, entry->key, *count, err) < 0)
            return -1;
    }
    map_free(&level->counts);
    arena_free(&level->arena);
    return 0;
}

static int take_cancelling(struct level *level, struct slice key, uint64_t times, struct error *err)
{
    if (level->parts)
        return write_record(&part_of(level, key)->cancelling, key, times, err);
    uint64_t *count = map_get(&level->counts, key);
    if (!count) {
        count = ARENA_NEW(&level->arena, uint64_t, 1);
        map_put(&level->counts, arena_slice(&level->arena, key), count);
    }
    *count += times;
    size_t bytes = level->arena.bytes + level->counts.capacity * sizeof(struct map_entry);
    bool can_split = level->counts.count > 1 && level->depth < DEEPEST_LEVEL;
    return bytes > level->difference->budget && can_split ? spill(level, err) : 0;
}

static int take_candidate(struct level *level, struct slice key, uint64_t index, struct error *err)
{
    if (level->parts)
        return write_record(&part_of(level, key)->candidates, key, index, err);
    uint64_t *count = map_get(&level->counts, key);
    if (!count || !*count)
        return 0;
    --*count;
    struct buffer *bits = &level->difference->cancelled;
    if (index / 8 >= bits->size) {
        size_t more = index / 8 + 1 - bits->size;
        memset(buffer_extend(bits, more), 0, more);
    }
    ((uint8_t *)bits->data)[index / 8] |= (uint8_t)(1 << index % 8);
    return 0;
}

static void level_free(struct level *level)
{
    for (size_t i = 0; level->parts && i < PART_COUNT; i++) {
        record_file_free(&level->parts[i].cancelling);
        record_file_free(&level->parts[i].candidates);
    }
    free(TAKE(level->parts));
    map_free(&level->counts);
    arena_free(&level->arena);
}

static int finish_level(struct level *level, struct error *err)
{
    for (size_t i = 0; level->parts && i < PART_COUNT; i++) {
        SCOPED(level_free)
        struct level below = {.difference = level->difference, .depth = level->depth + 1};
        if (replay(&level->parts[i].cancelling, take_cancelling, &below, err) < 0 ||
            replay(&level->parts[i].candidates, take_candidate, &below, err) < 0 ||
            finish_level(&below, err) < 0)
            return -1;
    }
    return 0;
}

struct difference *difference_new(size_t budget_bytes)
{
    struct difference *difference = NEW(struct difference);
    difference->budget = budget_bytes;
    difference->top.difference = difference;
    return difference;
}

void difference_free(struct difference *difference)
{
    level_free(&difference->top);
    buffer_free(&difference->cancelled);
    free(difference);
}

int difference_add_cancelling(struct difference *difference, struct slice key, struct error *err)
{
    return take_cancelling(&difference->top, key, 1, err);
}

int difference_add_candidate(struct difference *difference, struct slice key, struct error *err)
{
    return take_candidate(&difference->top, key, difference->candidate_count++, err);
}

int difference_finish(struct difference *difference, struct slice *cancelled, struct error *err)
{
    int result = finish_level(&difference->top, err);
    level_free(&difference->top);
    *cancelled = buffer_slice(&difference->cancelled);
    return result;
}

bool difference_cancels_nothing(const struct difference *difference)
{
    return !difference->top.parts && !difference->top.counts.count;
}
