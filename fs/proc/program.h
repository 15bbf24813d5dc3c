/* Which program a thread runs. Takes no lock that a process waiting for this daemon could hold. */
#ifndef BERGFS_FS_PROC_PROGRAM_H
#define BERGFS_FS_PROC_PROGRAM_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

struct program_name {
    char text[NAME_MAX + 1];
};

/* The file name of its executable; "" if that cannot be seen. */
struct program_name program_of(pid_t thread);

#define SHELL_NAMES " sh ash bash dash zsh ksh mksh fish "
bool program_is_shell(pid_t thread);

#endif
