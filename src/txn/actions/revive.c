/* A file that an ancestor removed comes back under a new name, or Java's expiry would delete it. */
#include "base/cancel.h"
#include "base/file.h"
#include "base/limits.h"
#include "store/location.h"
#include "txn/actions/actions.h"
#include "write/open_files.h"

#define PIECE_BYTES (4 * MIB)

static int copy_bytes(struct object *object, struct upload *upload, struct error *err)
{
    int64_t size = object_size(object);
    AUTO(free) char *piece = mem_alloc((size_t)MIN(size, PIECE_BYTES) + 1);
    for (int64_t offset = 0; offset < size; offset += PIECE_BYTES) {
        size_t length = (size_t)MIN(size - offset, PIECE_BYTES);
        if (cancel_check(err) < 0 || object_read(object, offset, piece, length, err) < 0 ||
            upload_write(upload, (struct slice){piece, length}, err) < 0)
            return -1;
    }
    return 0;
}

/* Beside the original if that is in the table. */
static char *name_of_copy(struct table_io *io, const char *real_path, enum file_format format)
{
    AUTO(free) char *parent = path_parent(real_path);
    AUTO(free) char *name = mem_printf("%s.%s", uuid_random().text, file_format_name(format));
    const char *below = location_below(parent, table_io_root(io));
    return path_join(below && *below ? below : "data", name);
}

const char *file_copy_into(struct new_files *files, struct table_io *io, struct object *object,
                           enum file_format format, struct error *err)
{
    struct strings *written = &files->written;
    AUTO(free) char *name = name_of_copy(io, object_path(object), format);
    AUTO(free) char *recorded = NULL;
    struct upload *upload = table_io_create(io, name, written, &recorded, err);
    if (!upload)
        return NULL;
    open_files_hold(written->items[written->count - 1]);
    if (copy_bytes(object, upload, err) < 0) {
        upload_abort(upload);
        return NULL;
    }
    return upload_finish(upload, err) < 0 ? NULL : arena_strdup(&files->arena, recorded);
}

const char *revive_file(struct output *output, const struct data_file *file, struct error *err)
{
    struct table_io *io = output->target.io;
    AUTO(object_unref) struct object *object = table_io_open(io, file->path, file->file_size, err);
    return object ? file_copy_into(&output->files, io, object, file->format, err) : NULL;
}
