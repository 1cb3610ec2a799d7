/* IANA time zones, from the system's tzdata.
 * An instant is milliseconds since 1970 UTC. A wall time is what a zone's clocks show, counted in the same way. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* The zone of that name, in any letter case, or of a fixed offset such as "+05:30" or "GMT+05:30".
 * It stays loaded for the life of the process. Call it from one thread only.
 * A name that tzdata does not list sets PAWL_ERROR_INVALID. */
GTimeZone *zone_find(const char *name, GError **error);

int64_t zone_wall_time(GTimeZone *zone, int64_t instant);

/* When the zone's clocks show `wall`. A time that they skip is moved forward by the length of the gap.
 * Of a time that they show twice it gives the first, unless that is before `now`. */
int64_t zone_instant(GTimeZone *zone, int64_t wall, int64_t now);

/* The server's own zone, from TZ or the system. Any thread may ask for it. */
GTimeZone *zone_local(void);
