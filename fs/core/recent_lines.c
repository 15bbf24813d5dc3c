/* Each lookup gives an inode of its own, and all show the same st_ino. */
#include "fs/core/recent_lines.h"

#include "base/clock.h"
#include "base/limits.h"

/* Of what a follower has read, this much stays for it to read again. */
#define MOST_READ_BYTES (4 * MIB)

struct lines_node {
    struct node node;
    lines_writer *write;
    pthread_mutex_t lock;  /* for the rest */
    struct buffer content; /* from `start` on */
    int64_t start;
    struct buffer last; /* what `write` gave last; empty until the file first grows */
    bool has_grown;
    int64_t read_to;
    bool told_of_end;
};

static struct lines_node *lines_of(struct node *node)
{
    return (struct lines_node *)node;
}

static int64_t size_of(const struct lines_node *file)
{
    return file->start + (int64_t)file->content.size;
}

static struct slice take_line(struct slice *text)
{
    const char *end = memchr(text->data, '\n', text->size);
    struct slice line = {text->data, end ? (size_t)(end - text->data) + 1 : text->size};
    *text = slice_after(*text, line.size);
    return line;
}

static void add_new_lines(struct buffer *out, struct slice before, struct slice now)
{
    SCOPED(map_free) struct map known = {0};
    while (before.size)
        map_put(&known, take_line(&before), out);
    while (now.size) {
        struct slice line = take_line(&now);
        if (!map_get(&known, line))
            buffer_add_slice(out, line);
    }
}

/* All of it has been read. */
static void grow(struct lines_node *file)
{
    if (!file->has_grown)
        buffer_add_slice(&file->last, buffer_slice(&file->content));
    file->has_grown = true;
    if (file->content.size > MOST_READ_BYTES) {
        file->start = size_of(file);
        file->content.size = 0;
    }
    struct buffer now = {0};
    file->write(file->node.parent, &now);
    add_new_lines(&file->content, buffer_slice(&file->last), buffer_slice(&now));
    buffer_free(&file->last);
    file->last = now;
}

static int lines_getattr(struct node *node, const struct request *request, struct attributes *out,
                         struct error *err)
{
    (void)err;
    struct lines_node *file = lines_of(node);
    HOLD(&file->lock);
    /* An empty file has been read to its end from the start, so only a second look counts. */
    if (request->is_stat && file->read_to >= size_of(file) && (file->read_to || file->told_of_end))
        grow(file);
    file->told_of_end |= request->is_stat && !size_of(file);
    out->size = size_of(file);
    return 0;
}

static int lines_open(struct handle *handle, const struct request *request, struct error *err)
{
    (void)request, (void)err;
    handle->direct_io = true;
    return 0;
}

static int lines_read(struct handle *handle, int64_t offset, size_t size, struct read_reply *reply,
                      struct error *err)
{
    struct lines_node *file = lines_of(handle->node);
    HOLD(&file->lock);
    if (offset == size_of(file) && file->told_of_end)
        grow(file);
    if (offset < file->start)
        return error_set(err, ESTALE, "those lines are gone; open the file again");
    size_t count = MIN((int64_t)size, MAX(size_of(file) - offset, 0));
    if (count)
        buffer_add(&reply->bytes, file->content.data + (offset - file->start), count);
    file->read_to = MAX(file->read_to, MIN(offset, size_of(file)) + (int64_t)count);
    file->told_of_end = !count;
    return 0;
}

static void lines_destroy(struct node *node)
{
    buffer_free(&lines_of(node)->content);
    buffer_free(&lines_of(node)->last);
    pthread_mutex_destroy(&lines_of(node)->lock);
}

static const struct node_kind lines_kind = {
    .size = sizeof(struct lines_node),
    .mode = READ_ONLY_FILE,
    .name_cache = CACHE_NEVER,
    .attribute_cache = CACHE_NEVER,
    .needs_no_descriptor = true,
    .getattr = lines_getattr,
    .open = lines_open,
    .read = lines_read,
    .destroy = lines_destroy,
};

struct node *node_of_recent_lines(struct node *directory, const char *name, lines_writer *write)
{
    struct lines_node *file = lines_of(node_new(&lines_kind, directory, name));
    file->node.number = node_entry_number(directory, name);
    file->node.modified_ms = clock_now_ms();
    file->write = write;
    pthread_mutex_init(&file->lock, NULL);
    write(directory, &file->content);
    return &file->node;
}
