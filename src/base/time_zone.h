/* Time zones, from the system's database. The C library knows only one zone for a process. */
#ifndef BERGFS_BASE_TIME_ZONE_H
#define BERGFS_BASE_TIME_ZONE_H

#include "base/error.h"
#include "base/slice.h"

/* Whether it is one of the names of UTC, which need no database. */
bool time_zone_is_utc(struct slice name);
/* "Europe/Paris", or as Java writes a fixed offset, "GMT+05:30". ENOTSUP if it is not known. */
struct time_zone *time_zone_load(struct slice name, struct error *err);
void time_zone_free(struct time_zone *zone);
/* The seconds that its clocks are ahead of UTC at a time in seconds since 1970. */
int32_t time_zone_offset(const struct time_zone *zone, int64_t time);
/* The same for today's standard time. */
int32_t time_zone_standard_offset(const struct time_zone *zone);

#endif
