/* Finds local paths, and keeps a confined store inside its roots. */
#include <unistd.h>

#include "base/file.h"
#include "store/local/local.h"
#include "store/location.h"

static int store_code(int code)
{
    switch (code) {
    case ENOTDIR:
        return ENOENT;
    case EPERM:
        return EACCES;
    case EDQUOT:
        return ENOSPC;
    case ENOENT:
    case EACCES:
    case ENOSPC:
    case EROFS:
    case EEXIST:
    case ENOTEMPTY:
    case ENAMETOOLONG:
        return code;
    default:
        return EIO;
    }
}

int local_failure(struct error *err, const char *what, const char *path)
{
    error_fill_errno(err, "%s %s", what, path);
    err->code = store_code(err->code);
    return -1;
}

/* As realpath, but steps that cannot be followed stay as they are written. */
static char *follow_links(const char *path)
{
    AUTO(free) char *head = mem_strdup(path);
    for (size_t length = strlen(head); length;) {
        AUTO(free) char *real = realpath(head, NULL);
        if (real)
            return path[length] ? path_join(real, path + length + 1) : TAKE(real);
        const char *slash = strrchr(head, '/');
        length = slash ? (size_t)(slash - head) : 0;
        head[length] = '\0';
    }
    return mem_strdup(path);
}

/* Goes down from the root a step at a time, through no link. */
static int descend(const char *root, const char *below, const char *path, struct place *place,
                   struct error *err)
{
    place->open_flags = O_NOFOLLOW;
    place->stat_flags = AT_SYMLINK_NOFOLLOW;
    if (!*below) {
        place->name = mem_strdup(root);
        return 0;
    }
    SCOPED(strings_free) struct strings steps = {0};
    strings_split(&steps, below, '/');
    for (size_t i = 0; i < steps.count; i++) {
        int next = openat(place->directory, i ? steps.items[i - 1] : root,
                          O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (next < 0)
            return local_failure(err, "cannot reach", path);
        place_free(place);
        place->directory = next;
    }
    place->name = mem_strdup(path_base_name(below));
    return 0;
}

static char *follow_parent_links(const char *path)
{
    AUTO(free) char *parent = path_parent(path);
    AUTO(free) char *real = follow_links(parent);
    return path_join(real, path_base_name(path));
}

int place_find(struct store *store, const char *path, enum place_use use, struct place *place,
               struct error *err)
{
    const struct local_store *local = (struct local_store *)store;
    if (!location_is_local(path))
        return error_set(err, EIO, "%s is not an absolute path on local disk", path);
    if (!local->confined) {
        place->name = mem_strdup(path);
        return 0;
    }
    AUTO(free) char *real = use == PLACE_CONTENT ? follow_links(path) : follow_parent_links(path);
    for (size_t i = 0; i < local->roots.count; i++) {
        AUTO(free) char *root = follow_links(local->roots.items[i]);
        const char *below = location_below(real, root);
        if (below)
            return descend(root, below, path, place, err);
    }
    return error_set(err, EACCES, "%s leads outside the table", path);
}

void place_free(struct place *place)
{
    if (place->directory != AT_FDCWD)
        close(place->directory);
    place->directory = AT_FDCWD;
    free(TAKE(place->name));
}

int local_open_file(struct store *store, const char *path, struct stat *status, struct error *err)
{
    SCOPED(place_free) struct place place = PLACE_NONE;
    if (place_find(store, path, PLACE_CONTENT, &place, err) < 0)
        return -1;
    if (fstatat(place.directory, place.name, status, place.stat_flags) < 0)
        return local_failure(err, "cannot open", path);
    if (S_ISREG(status->st_mode)) {
        /* The name may have been replaced since: do not block, and look again. */
        int fd = openat(place.directory, place.name,
                        O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | place.open_flags);
        if (fd < 0)
            return local_failure(err, "cannot open", path);
        if (fstat(fd, status) == 0 && S_ISREG(status->st_mode))
            return fd;
        close(fd);
    }
    return error_set(err, EIO, "%s is not a regular file", path);
}
