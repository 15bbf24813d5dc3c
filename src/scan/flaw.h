/* Warnings about what other writers got wrong in files that can be read all the same. */
#ifndef BERGFS_SCAN_FLAW_H
#define BERGFS_SCAN_FLAW_H

#include "catalog/table.h"

/*
 * Logs "<path>: <sentence>". Most files of a table share a flaw, so the same sentence, whatever its
 * numbers, is logged for one table only once a minute.
 */
void flaw_report(const struct table_version *version, const char *path, const char *format, ...)
    PRINTF_LIKE(3, 4);

#endif
