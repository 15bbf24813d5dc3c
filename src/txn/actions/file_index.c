#include "txn/actions/file_index.h"

#include "base/file.h"

void file_index_free(struct file_index *index)
{
    map_free(&index->base_names);
    map_free(&index->real_paths);
    arena_free(&index->arena);
}

int file_index_add(struct file_index *index, const struct data_file *file, struct error *err)
{
    AUTO(free) char *resolved = table_io_resolve(index->io, file->path, file->file_size, err);
    if (!resolved)
        return -1;
    const char *real = arena_strdup(&index->arena, resolved);
    map_put(&index->base_names, slice_of(path_base_name(real)), file);
    if (map_put(&index->real_paths, slice_of(real), file))
        return error_set(err, EEXIST, "%s is given twice", file->path);
    return 0;
}

int file_index_find(const struct file_index *index, const struct data_file *file,
                    const struct data_file **found, struct error *err)
{
    *found = NULL;
    if (!map_get(&index->base_names, slice_of(path_base_name(file->path))))
        return 0;
    AUTO(free) char *real = table_io_resolve(index->io, file->path, file->file_size, err);
    if (!real)
        return -1;
    *found = map_get(&index->real_paths, slice_of(real));
    return 0;
}
