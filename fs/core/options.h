/* The command line and the mount options. */
#ifndef BERGFS_FS_CORE_OPTIONS_H
#define BERGFS_FS_CORE_OPTIONS_H

#include <stdio.h>
#include <sys/types.h>

#include "base/buffer.h"

/* What a program does with the size of a file. */
enum size_use { SIZE_USE_UNKNOWN, SIZE_IGNORED, SIZE_LISTED, SIZE_ACTED_ON };

struct size_rule {
    char *program;
    enum size_use use;
};

struct size_rules {
    struct size_rule *items;
    size_t count, capacity;
};

/* Fixed once the mount starts. A string that was not given is NULL. */
struct options {
    bool show_help, show_version, foreground;
    char *source, *mount_point;
    struct strings fuse; /* passed on to libfuse */
    int64_t max_threads, max_idle_threads, max_read;
    bool no_atime, clone_fd;

    char *table;
    char *snapshot, *ref, *at, *digest;
    int64_t at_ms;
    bool pinned;    /* by any of those four */
    bool read_only; /* asked for, or implied by a pin or the source */
    bool exact_sizes, csv_guard, journal, syslog, quiet, no_passthrough, no_pruning;
    int64_t commit_timeout_ms, refresh_ms, checkpoint_ms;
    char *state_dir, *cache_dir; /* absolute, and may not exist; NULL where there is no home */
    int64_t cache_bytes, memory_bytes;
    struct strings allowed_prefixes;
    struct size_rules size_rules;

    bool shared; /* allow_other or allow_root */
    int64_t uid, gid, umask;
};

/* Free the options also after a failure. */
int options_parse(struct options *options, int argc, char **argv, struct error *err);
void options_free(struct options *options);
void options_print_help(FILE *out);

#endif
