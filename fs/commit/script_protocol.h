/*
 * How bergfs-commit talks to the daemon, with no help from /proc. It opens commit/append, sends
 * SCRIPT_BEGIN, and writes its input. Nothing commits until SCRIPT_COMMIT. From SCRIPT_BEGIN on, a
 * read gives the transaction's line of `results`, also while another call is under way.
 *
 * A client and a daemon of different releases may meet, so this is only ever added to.
 */
#ifndef BERGFS_FS_COMMIT_SCRIPT_PROTOCOL_H
#define BERGFS_FS_COMMIT_SCRIPT_PROTOCOL_H

#include <linux/ioctl.h>

/* Each ends with a NUL. */
struct script_message {
    char name[2048];
    char text[8192];
};

/* The transaction's name under commit/, and its options as on that directory's name. */
#define SCRIPT_BEGIN _IOW(0xbe, 1, struct script_message)
/* What follows is another file, of this name. */
#define SCRIPT_NEXT_FILE _IOW(0xbe, 2, struct script_message)
#define SCRIPT_COMMIT _IOW(0xbe, 3, struct script_message)
/* The text says why. */
#define SCRIPT_CANCEL _IOW(0xbe, 4, struct script_message)

#endif
