/* Tells a person why a command failed, where the system call can carry only a number. Thread-safe.
 */
#ifndef BERGFS_FS_PROC_TERMINAL_H
#define BERGFS_FS_PROC_TERMINAL_H

#include <sys/types.h>

/*
 * A descriptor that names the thread's standard error, if that is a terminal that belongs to `uid`;
 * else -1. The thread must be waiting for this daemon, and not in exec.
 */
int terminal_find(pid_t thread, uid_t uid);
/* A copy in which control characters, and bytes that are not UTF-8, have become text. */
char *terminal_escape(const char *sentence);
/* Writes the sentence, escaped, if there is a terminal and it has room. */
void terminal_tell(int terminal, const char *sentence);
/* To the caller's terminal, unless it has just been said there: one failure may end many calls. */
void terminal_tell_once(pid_t thread, uid_t uid, const char *sentence);

#endif
