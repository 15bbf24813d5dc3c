#include "fs/proc/proc.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/limits.h"

#define FUSE_MAGIC 0x65735546 /* older kernel headers lack it */

bool mountinfo_is_bergfs(int fd)
{
    struct statfs system;
    struct stat status;
    SCOPED(buffer_free) struct buffer text = {0};
    if (fstatfs(fd, &system) < 0 || system.f_type != FUSE_MAGIC || fstat(fd, &status) < 0 ||
        file_read_all("/proc/self/mountinfo", 64 * MIB, &text, &(struct error){0}) < 0)
        return false;
    char device[32];
    snprintf(device, sizeof device, " %u:%u /", major(status.st_dev), minor(status.st_dev));
    /* Spaces in paths are escaped, so neither of these can match inside one. */
    const char *line = strstr(buffer_text(&text), device);
    const char *type = line ? strstr(line, " - ") : NULL;
    return type && text_starts_with(type, " - fuse.bergfs ");
}
