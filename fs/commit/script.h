/* A submission that bergfs-commit steers: see script_protocol.h. */
#ifndef BERGFS_FS_COMMIT_SCRIPT_H
#define BERGFS_FS_COMMIT_SCRIPT_H

#include "fs/commit/submission.h"

/* Zero until SCRIPT_BEGIN. It outlives the submission, which borrows from it. */
struct script {
    char *name;
    struct json *options;
    struct result_line *_Atomic line;
};

void script_free(struct script *script);
bool script_knows(unsigned command);
/* For one thread at a time. */
int script_obey(struct script *script, struct commit_area *area, struct submission *submission,
                unsigned command, struct slice message, struct error *err);
/* From any thread, once there is a line. */
void script_read(struct script *script, int64_t offset, size_t size, struct buffer *out);

#endif
