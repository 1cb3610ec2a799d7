/* What a zone's calendars and clocks show, and steps of days and months in it. */
#pragma once

#include "base/limits.h"

#include <glib.h>
#include <stdbool.h>

#define DAY_MS (24 * HOUR)
/* The second day of the year 1, so that every zone's date is one that GDate has. */
#define WALL_TIME_MIN (TIME_MIN + DAY_MS)

typedef struct {
    GDate date;
    int64_t time_of_day;
} Wall;

/* From and to a wall time, as base/zone.h counts it. */
Wall wall_of(int64_t time);
int64_t wall_time(const Wall *wall);

/* These two are false if the date would lie outside the years 1 to 10000, give or take a few. */
bool wall_shift_days(Wall *wall, double days);
/* Goes to `day` of the month that lies `months` away, or to that month's last day if it is shorter. */
bool wall_shift_months(Wall *wall, double months, int day);

/* As zone_instant, for a `wall` that was reached from the instant `from`. */
int64_t wall_instant(const Wall *wall, GTimeZone *zone, int64_t from, int64_t now);
