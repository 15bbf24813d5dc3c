#include "txn/draft/attempt.h"

#include "base/file.h"
#include "base/pool.h"

void built_list_free(struct built_list *list)
{
    arena_free(&list->arena);
    free(list->manifests.items);
    *list = (struct built_list){0};
}

void attempt_free(struct attempt *attempt)
{
    if (attempt->edit)
        edit_free(attempt->edit);
    attempt_forget_files(attempt, 0);
    free(attempt->unwritten.items);
    strings_free(&attempt->written);
    built_list_free(&attempt->last_list);
}

const char *attempt_add_file(struct attempt *attempt, const char *name, struct buffer *bytes,
                             struct arena *arena)
{
    struct unwritten_file file = {.name = path_join("metadata", name), .bytes = *bytes};
    *bytes = (struct buffer){0};
    VECTOR_PUSH(&attempt->unwritten, file);
    AUTO(free) char *path = path_join(table_io_root(attempt->head->io), file.name);
    AUTO(free) char *recorded = table_io_record(attempt->head->io, path);
    return arena_strdup(arena, recorded);
}

void attempt_forget_files(struct attempt *attempt, size_t count)
{
    while (attempt->unwritten.count > count) {
        struct unwritten_file *file = &attempt->unwritten.items[--attempt->unwritten.count];
        free(file->name);
        buffer_free(&file->bytes);
        strings_free(&file->written);
    }
}

static int put_file(void *context, size_t index, struct error *err)
{
    struct attempt *attempt = context;
    struct unwritten_file *file = &attempt->unwritten.items[index];
    AUTO(free) char *recorded = NULL;
    if (table_io_put(attempt->head->io, file->name, buffer_slice(&file->bytes), &file->written,
                     &recorded, err) < 0)
        return -1;
    buffer_free(&file->bytes);
    return 0;
}

/* After a failure, what was not put stays for the next flush. */
static void collect_written(struct attempt *attempt)
{
    size_t left = 0;
    for (size_t i = 0; i < attempt->unwritten.count; i++) {
        struct unwritten_file file = attempt->unwritten.items[i];
        strings_add_all(&attempt->written, &file.written);
        strings_free(&file.written);
        file.written = (struct strings){0};
        if (file.bytes.size)
            attempt->unwritten.items[left++] = file;
        else
            free(file.name);
    }
    attempt->unwritten.count = left;
}

int attempt_flush(struct attempt *attempt, struct error *err)
{
    int result = 0;
    if (store_is_local(table_io_store(attempt->head->io))) {
        for (size_t i = 0; i < attempt->unwritten.count && result == 0; i++)
            result = put_file(attempt, i, err);
    } else {
        result = pool_for_each(POOL_IO, attempt->unwritten.count, put_file, attempt, err);
    }
    collect_written(attempt);
    return result;
}
