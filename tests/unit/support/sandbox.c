#include "tests/unit/support/sandbox.h"

#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"

static char *root;
static struct strings paths;

int sandbox_create(void **state)
{
    (void)state;
    const char *parent = getenv("TMPDIR");
    AUTO(free) char *pattern = path_join(parent && *parent ? parent : "/tmp", "bergfs-test-XXXXXX");
    root = mkdtemp(pattern) ? realpath(pattern, NULL) : NULL;
    return root ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int sandbox_remove(void **state)
{
    (void)state;
    int result = nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    free(TAKE(root));
    strings_free(&paths);
    return result;
}

const char *sandbox_path(const char *name)
{
    strings_add_owned(&paths, *name ? path_join(root, name) : mem_strdup(root));
    return paths.items[paths.count - 1];
}

static const char *make_room(const char *name)
{
    struct error err;
    const char *path = sandbox_path(name);
    AUTO(free) char *parent = path_parent(path);
    assert_ok(file_make_dirs(parent, 0700, &err) == 0, err);
    return path;
}

void sandbox_write(const char *name, const char *content)
{
    struct error err;
    assert_ok(file_replace(make_room(name), slice_of(content), &err) == 0, err);
}

void sandbox_link(const char *name, const char *target)
{
    assert_int_equal(symlink(target, make_room(name)), 0);
}

bool sandbox_has(const char *name)
{
    struct stat status;
    return lstat(sandbox_path(name), &status) == 0;
}
