#include "view/data_names.h"

#include "base/digest.h"
#include "base/map.h"
#include "base/pool.h"

#define EXTENSION ".parquet"
#define EXTENSION_BYTES (sizeof(EXTENSION) - 1)
#define LONGEST_STEM 200
#define PART_FILES 4096
#define FETCHED_AHEAD 16

struct slot {
    uint32_t hash;
    uint32_t file; /* its index plus one; 0 in an empty slot */
};

/* Names are not stored but made again when needed, so a file costs only its slots. */
struct data_names {
    const struct file_list *files;
    struct slot *slots;
    size_t slot_mask;
    uint32_t *copies; /* for each file, its number after `~`, or 0 */
};

/* What a name would have to escape, the mark of copies, and `=`, which partition folders have. */
__extension__ static const bool is_kept_out[256] = {
    [0 ... 0x1f] = true, [0x7f] = true, ['%'] = true, ['~'] = true, ['='] = true};

/* Replaces those bytes; false if there were none. */
static bool replace_kept_out(char *text, size_t size)
{
    bool found = false;
#pragma GCC unroll 8
    for (size_t i = 0; i < size; i++)
        found |= is_kept_out[(uint8_t)text[i]];
    for (size_t i = 0; found && i < size; i++)
        if (is_kept_out[(uint8_t)text[i]])
            text[i] = '_';
    return found;
}

/* Appends the name less its extension and number. */
static void add_stem(struct buffer *out, const char *recorded)
{
    struct slice path = slice_of(recorded);
    const char *slash = memrchr(path.data, '/', path.size), *base = slash ? slash + 1 : path.data;
    size_t folder_size = (size_t)(base - path.data);
    struct slice stem = {base, path.size - folder_size};
    bool keeps_name = stem.size >= EXTENSION_BYTES &&
                      slice_is(slice_after(stem, stem.size - EXTENSION_BYTES), EXTENSION);
    stem.size -= keeps_name ? EXTENSION_BYTES : 0;
    keeps_name &= folder_size >= 6 && memcmp(base - 6, "/data/", 6) == 0;
    if (stem.size > LONGEST_STEM) {
        stem.size = utf8_valid_prefix((struct slice){base, LONGEST_STEM});
        keeps_name = false;
    }
    /* Globs and Parquet readers pass over names that start with `.` or `_`. */
    if (!stem.size || *base == '.' || *base == '_' || is_kept_out[(uint8_t)*base]) {
        buffer_add_text(out, "file");
        keeps_name = false;
    }
    buffer_add_slice(out, stem);
    if (!replace_kept_out(out->data + out->size - stem.size, stem.size) && keeps_name)
        return;
    uint32_t checksum = __builtin_bswap32(crc32_add(0, path));
    buffer_add_char(out, '-');
    buffer_add_hex(out, (struct slice){(const char *)&checksum, sizeof(checksum)});
}

void data_names_get(const struct data_names *names, size_t index, struct buffer *out)
{
    add_stem(out, names->files->items[index]->path);
    if (names->copies[index])
        buffer_printf(out, "~%u", names->copies[index]);
    buffer_add_text(out, EXTENSION);
}

static uint32_t hash_name(const struct data_names *names, size_t index, struct buffer *name)
{
    name->size = 0;
    data_names_get(names, index, name);
    return (uint32_t)hash_bytes(buffer_slice(name));
}

/* The next slot from `*at` on that has this hash, or is empty. */
static struct slot *next_slot(const struct data_names *names, uint32_t hash, size_t *at)
{
    for (;;) {
        struct slot *slot = &names->slots[(*at)++ & names->slot_mask];
        if (!slot->file || slot->hash == hash)
            return slot;
    }
}

/* The slot that has the name, else the empty one where it belongs. */
static struct slot *find_slot(const struct data_names *names, struct slice name)
{
    SCOPED(buffer_free) struct buffer other = {0};
    uint32_t hash = (uint32_t)hash_bytes(name);
    for (size_t at = hash;;) {
        struct slot *slot = next_slot(names, hash, &at);
        if (!slot->file)
            return slot;
        hash_name(names, slot->file - 1, &other);
        if (slice_equal(buffer_slice(&other), name))
            return slot;
    }
}

/* For a file whose hash is taken. `collisions` counts, for each file, those that came after it. */
static void enter_carefully(struct data_names *names, size_t index, uint32_t *collisions)
{
    SCOPED(buffer_free) struct buffer name = {0};
    uint32_t hash = hash_name(names, index, &name);
    struct slot *slot = find_slot(names, buffer_slice(&name));
    if (slot->file) {
        names->copies[index] = ++collisions[slot->file - 1] + 1;
        hash = hash_name(names, index, &name);
        slot = find_slot(names, buffer_slice(&name));
    }
    *slot = (struct slot){hash, (uint32_t)index + 1};
}

struct hashing {
    const struct data_names *names;
    uint32_t *hashes;
};

static int hash_part(void *context, size_t part, struct error *err)
{
    (void)err;
    const struct hashing *hashing = context;
    size_t end = MIN((part + 1) * PART_FILES, hashing->names->files->count);
    SCOPED(buffer_free) struct buffer name = {0};
    for (size_t i = part * PART_FILES; i < end; i++)
        hashing->hashes[i] = hash_name(hashing->names, i, &name);
    return 0;
}

struct data_names *data_names_new(const struct file_list *files)
{
    struct data_names *names = NEW(struct data_names);
    size_t count = files->count, slot_count = 2;
    while (slot_count < count + count / 2 + 1)
        slot_count *= 2;
    *names = (struct data_names){files, mem_zalloc_table(slot_count, sizeof(struct slot)),
                                 slot_count - 1, mem_zalloc(count, sizeof(*names->copies))};
    AUTO(free) uint32_t *hashes = mem_zalloc(count + FETCHED_AHEAD, sizeof(*hashes));
    pool_for_each(POOL_CPU, (count + PART_FILES - 1) / PART_FILES, hash_part,
                  &(struct hashing){names, hashes}, &(struct error){0});
    AUTO(free) uint32_t *collisions = mem_zalloc(count, sizeof(*collisions));
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&names->slots[hashes[i + FETCHED_AHEAD] & names->slot_mask]);
        struct slot *slot = next_slot(names, hashes[i], &(size_t){hashes[i]});
        if (slot->file)
            enter_carefully(names, i, collisions);
        else
            *slot = (struct slot){hashes[i], (uint32_t)i + 1};
    }
    return names;
}

void data_names_free(struct data_names *names)
{
    if (!names)
        return;
    free(names->slots);
    free(names->copies);
    free(names);
}

size_t data_names_bytes(const struct data_names *names)
{
    return (names->slot_mask + 1) * sizeof(struct slot);
}

bool data_names_find(const struct data_names *names, const char *name, size_t *index)
{
    uint32_t file = find_slot(names, slice_of(name))->file;
    if (file)
        *index = file - 1;
    return file;
}
