#include "view/data_names.h"

#include "base/digest.h"
#include "base/map.h"

#define EXTENSION ".parquet"
#define EXTENSION_BYTES (sizeof(EXTENSION) - 1)
#define LONGEST_STEM 200

struct slot {
    uint32_t hash;
    uint32_t file; /* its index plus one; 0 in an empty slot */
};

/* Names are not stored but made again when needed, so a file costs only its slots. */
struct data_names {
    const struct file_list *files;
    struct slot *slots;
    size_t slot_mask;
    uint32_t *copies; /* for each file, its number after `~`, or 0; NULL while nothing collides */
};

/* Kept out: what a name must escape, the mark of copies, and `=`, which partition folders have. */
static bool is_plain(char byte)
{
    return (unsigned char)byte >= ' ' && byte != 0x7f && byte != '%' && byte != '~' && byte != '=';
}

/* Appends the name less its extension and number. */
static void add_stem(struct buffer *out, const char *recorded)
{
    struct slice path = slice_of(recorded);
    const char *slash = memrchr(path.data, '/', path.size), *base = slash ? slash + 1 : path.data;
    size_t folder_size = (size_t)(base - path.data);
    struct slice stem = {base, path.size - folder_size};
    bool keeps_name = text_ends_with(base, EXTENSION);
    stem.size -= keeps_name ? EXTENSION_BYTES : 0;
    keeps_name &= folder_size >= 6 && memcmp(base - 6, "/data/", 6) == 0;
    if (stem.size > LONGEST_STEM) {
        stem.size = utf8_valid_prefix((struct slice){base, LONGEST_STEM});
        keeps_name = false;
    }
    /* Globs and Parquet readers pass over names that start with `.` or `_`. */
    if (!stem.size || *base == '.' || *base == '_' || !is_plain(*base)) {
        buffer_add_text(out, "file");
        keeps_name = false;
    }
    char *copy = buffer_extend(out, stem.size);
    for (size_t i = 0; i < stem.size; i++) {
        keeps_name &= is_plain(base[i]);
        copy[i] = is_plain(base[i]) ? base[i] : '_';
    }
    if (keeps_name)
        return;
    uint32_t checksum = __builtin_bswap32(crc32_add(0, path));
    buffer_add_char(out, '-');
    buffer_add_hex(out, (struct slice){(const char *)&checksum, sizeof(checksum)});
}

void data_names_get(const struct data_names *names, size_t index, struct buffer *out)
{
    add_stem(out, names->files->items[index]->path);
    if (names->copies && names->copies[index])
        buffer_printf(out, "~%u", names->copies[index]);
    buffer_add_text(out, EXTENSION);
}

/* The slot that has the name, else the empty one where it belongs. */
static struct slot *find_slot(const struct data_names *names, struct slice name, uint32_t hash)
{
    SCOPED(buffer_free) struct buffer other = {0};
    for (size_t at = hash;; at++) {
        struct slot *slot = &names->slots[at & names->slot_mask];
        if (!slot->file)
            return slot;
        if (slot->hash != hash)
            continue;
        other.size = 0;
        data_names_get(names, slot->file - 1, &other);
        if (slice_equal(buffer_slice(&other), name))
            return slot;
    }
}

/* Enters a file under its present name, unless another has that: then returns the other's slot. */
static const struct slot *enter(struct data_names *names, size_t index, struct buffer *name)
{
    name->size = 0;
    data_names_get(names, index, name);
    uint32_t hash = (uint32_t)hash_bytes(buffer_slice(name));
    struct slot *slot = find_slot(names, buffer_slice(name), hash);
    if (slot->file)
        return slot;
    *slot = (struct slot){hash, (uint32_t)index + 1};
    return NULL;
}

struct data_names *data_names_new(const struct file_list *files)
{
    struct data_names *names = NEW(struct data_names);
    size_t slot_count = 2;
    while (slot_count < files->count + files->count / 2 + 1)
        slot_count *= 2;
    *names = (struct data_names){files, mem_zalloc(slot_count, sizeof(struct slot)), slot_count - 1,
                                 NULL};
    SCOPED(buffer_free) struct buffer name = {0};
    AUTO(free) uint32_t *collisions = NULL; /* for each file, how many came after it */
    for (size_t i = 0; i < files->count; i++) {
        const struct slot *taken = enter(names, i, &name);
        if (!taken)
            continue;
        if (!collisions) {
            collisions = mem_zalloc(files->count, sizeof(*collisions));
            names->copies = mem_zalloc(files->count, sizeof(*names->copies));
        }
        names->copies[i] = ++collisions[taken->file - 1] + 1;
        enter(names, i, &name);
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
    uint32_t file = find_slot(names, slice_of(name), (uint32_t)hash_bytes(slice_of(name)))->file;
    if (file)
        *index = file - 1;
    return file;
}
