/* The text of commit/help. */
#ifndef BERGFS_FS_COMMIT_HELP_H
#define BERGFS_FS_COMMIT_HELP_H

extern const char commit_help[];

#endif
