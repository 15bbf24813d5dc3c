#include "fs/proc/program.h"

#include <stdio.h>

#include "base/file.h"
#include "fs/proc/proc_file.h"

#define REPLACED " (deleted)" /* what the kernel adds once an upgrade has removed the file */

struct program_name program_of(pid_t thread)
{
    struct program_name name = {""};
    static struct reused_file link = REUSED_FILE("exe");
    char path[PATH_MAX];
    ssize_t size = thread > 0 ? reused_read_link(&link, thread, path, sizeof(path) - 1) : -1;
    if (size <= 0)
        return name;
    path[size] = '\0';
    if (text_ends_with(path, REPLACED))
        path[(size_t)size - strlen(REPLACED)] = '\0';
    snprintf(name.text, sizeof(name.text), "%.*s", NAME_MAX, path_base_name(path));
    return name;
}

bool program_is_shell(pid_t thread)
{
    char word[NAME_MAX + 3];
    snprintf(word, sizeof(word), " %s ", program_of(thread).text);
    return strstr(" busybox" SHELL_NAMES, word);
}
