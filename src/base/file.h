/* Local files: whole reads and writes, syncs and scratch space. */
#ifndef BERGFS_BASE_FILE_H
#define BERGFS_BASE_FILE_H

#include <sys/types.h>

#include "base/buffer.h"

/* `name` is for messages. These retry short transfers; reading past the end is EIO. */
int file_read_at(int fd, const char *name, int64_t offset, void *out, size_t size,
                 struct error *err);
int file_write_at(int fd, const char *name, int64_t offset, struct slice bytes, struct error *err);
/* Appends the file to `out`; more than `limit` bytes is EFBIG. */
int file_read_all(const char *path, int64_t limit, struct buffer *out, struct error *err);
/* Creates or replaces the file atomically and durably, private to the user. */
int file_replace(const char *path, struct slice bytes, struct error *err);
/* Syncs a file or a directory. */
int file_sync_path(const char *path, struct error *err);
/* As mkdir -p; each new directory is synced into its parent. */
int file_make_dirs(const char *path, mode_t mode, struct error *err);
/* Adds the names in a directory, sorted. */
int file_list_dir(const char *path, struct strings *names, struct error *err);

/* Names the directory for scratch files; TMPDIR and /tmp are the fall-backs. Call once, early. */
void file_set_scratch_dir(const char *path);
/* A descriptor of a new file with no name, or -1. */
int file_open_scratch(struct error *err);
/* The absolute path of a new, private folder there. */
char *file_make_scratch_folder(struct error *err);
/* As rm -r, as far as it can. */
void file_remove_tree(const char *path);

/* For `SCOPED(file_close) int fd = -1;`. */
void file_close(int *fd);

/* "a" and "b" give "a/b", with exactly one slash between. */
char *path_join(const char *directory, const char *name);
const char *path_base_name(const char *path);
char *path_parent(const char *path);

#endif
