#include "fs/proc/terminal.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/lock.h"
#include "base/map.h"
#include "fs/proc/process.h"

#define REPEAT_MS 1000
#define REMEMBERED 16
/* Consoles and serial lines, then pseudo-terminals. /dev/tty would be the daemon's own. */
enum { MAJOR_TTY = 4, MAJOR_FIRST_PTS = 136, MAJOR_LAST_PTS = 143 };

struct told {
    dev_t terminal;
    uint64_t line;
    pid_t thread; /* 0 if it counts for every caller */
    int64_t until_ms;
};

/* Remembers it too. Without a thread, anything is news. */
static bool is_news(int terminal, pid_t thread, const char *sentence)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct told recent[REMEMBERED];
    static size_t count;
    struct stat status = {0};
    fstat(terminal, &status);
    int64_t now_ms = clock_monotonic_ms();
    struct told told = {status.st_rdev, hash_bytes(slice_of(sentence)), thread, now_ms + REPEAT_MS};
    HOLD(&lock);
    for (size_t i = 0; thread && i < REMEMBERED; i++)
        if (recent[i].terminal == told.terminal && recent[i].line == told.line &&
            recent[i].until_ms > now_ms && (!recent[i].thread || recent[i].thread == thread))
            return false;
    recent[count++ % REMEMBERED] = told;
    return true;
}

static bool is_terminal_of(const struct stat *status, uid_t uid)
{
    unsigned driver = major(status->st_rdev);
    return S_ISCHR(status->st_mode) && status->st_uid == uid &&
           (driver == MAJOR_TTY || (driver >= MAJOR_FIRST_PTS && driver <= MAJOR_LAST_PTS));
}

/* What is checked is what is written to, whatever the process does to its descriptor meanwhile. */
int terminal_find(pid_t thread, uid_t uid)
{
    char path[48], target[16] = "";
    /* The name comes first, since a look at a file could wait for its filesystem. */
    if (thread <= 0 || process_read_standard_error(thread, target, sizeof(target) - 1) < 0 ||
        !(text_starts_with(target, "/dev/pts/") || text_starts_with(target, "/dev/tty")) ||
        !process_view_is_own())
        return -1;
    snprintf(path, sizeof(path), "/proc/%d/fd/2", thread);
    int found = open(path, O_PATH | O_CLOEXEC);
    struct stat status;
    if (found >= 0 && (fstat(found, &status) < 0 || !is_terminal_of(&status, uid)))
        file_close(&found);
    return found;
}

char *terminal_escape(const char *sentence)
{
    struct buffer out = {0};
    for (struct slice text = slice_of(sentence); text.size;) {
        size_t length = utf8_character_length(text);
        uint32_t character = 0;
        if (length)
            utf8_decode(text.data, &character);
        bool is_control = character < ' ' || (character >= 0x7f && character < 0xa0);
        if (is_control)
            buffer_printf(&out, "\\x%02x", (uint8_t)text.data[0]);
        else
            buffer_add(&out, text.data, length);
        text = slice_after(text, is_control ? 1 : length);
    }
    return buffer_take(&out);
}

static void tell(int terminal, pid_t thread, const char *sentence)
{
    if (terminal < 0 || !is_news(terminal, thread, sentence))
        return;
    AUTO(free) char *escaped = terminal_escape(sentence);
    AUTO(free) char *line = mem_printf("bergfs: %s\n", escaped);
    char path[48];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", terminal);
    SCOPED(file_close) int fd = open(path, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0 && write(fd, line, strlen(line)) < 0)
        return; /* it is stopped or full, and .bergfs/errors has the sentence too */
}

void terminal_tell(int terminal, const char *sentence)
{
    tell(terminal, 0, sentence);
}

void terminal_tell_once(pid_t thread, uid_t uid, const char *sentence)
{
    if (thread <= 0 || process_phase(thread) != PROCESS_RUNNING)
        return;
    SCOPED(file_close) int terminal = terminal_find(thread, uid);
    tell(terminal, thread, sentence);
}
