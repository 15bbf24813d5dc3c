#include "write/progress.h"

#include <stdarg.h>
#include <stdio.h>

void progress_report(struct progress progress, const char *format, ...)
{
    if (!progress.report)
        return;
    char sentence[200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    progress.report(progress.context, sentence);
}
