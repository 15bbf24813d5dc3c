#include "fs/render/size_use.h"

#include "fs/proc/proc.h"
#include "fs/proc/program.h"

/* `head` is no stream: `head -n -1` counts back from the size. Without that it does not ask. */
static const char *const programs[] = {
    [SIZE_IGNORED] =
        " cat grep egrep fgrep less more awk gawk mawk nawk sed jq cut tr paste nl uniq ",
    [SIZE_LISTED] = " ls dir vdir du find tree" SHELL_NAMES,
    [SIZE_ACTED_ON] = " wc diff cmp tar bsdtar cpio zip git stat tail tac split cp install rsync "
                      "scp sftp sftp-server curl ",
};

/* One executable for many commands, each started under its own name or as an argument. */
static const char multi_call[] = " busybox coreutils toybox ";

static bool is_among(const char *name, const char *names)
{
    char word[NAME_MAX + 3];
    snprintf(word, sizeof(word), " %s ", name);
    return *name && !strchr(name, ' ') && strstr(names, word);
}

enum size_use size_use_of(const struct options *options, const struct request *request)
{
    static _Atomic int view_is_own = -1;
    if (view_is_own < 0)
        view_is_own = process_view_is_own();
    if (options->exact_sizes)
        return SIZE_ACTED_ON;
    if (!view_is_own || !request->pid)
        return SIZE_USE_UNKNOWN;
    struct program_name program = program_of(request->pid);
    bool is_multi_call = is_among(program.text, multi_call);
    char command[16] = "";
    if (is_multi_call || options->size_rules.count)
        process_name(request->pid, command);
    if (is_multi_call && text_equal(command, program.text))
        process_first_argument(request->pid, command);
    for (size_t i = options->size_rules.count; i--;) {
        const struct size_rule *rule = &options->size_rules.items[i];
        if (text_equal(rule->program, program.text) || text_equal(rule->program, command))
            return rule->use;
    }
    for (enum size_use use = SIZE_IGNORED; use <= SIZE_ACTED_ON; use++)
        if (is_among(is_multi_call ? command : program.text, programs[use]))
            return use;
    return SIZE_USE_UNKNOWN;
}
