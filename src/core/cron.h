/* Cron in Spring's dialect: second, minute, hour, day of the month, month and weekday, or a macro such as @daily.
 * A day must fit both of its fields. Pure. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Each member is a set of numbers, one bit for each. Sunday is 0. */
typedef struct {
    uint64_t seconds;
    uint64_t minutes;
    uint64_t hours;
    uint64_t days;
    uint64_t days_before_last; /* L-3 */
    uint64_t workdays_near;    /* 15W. Bit 0 is LW. */
    uint64_t months;
    uint64_t weekdays[5];   /* those that count the first, second... time that they come in a month: FRI#2 */
    uint64_t last_weekdays; /* FRIL */
} Cron;

/* A line that is malformed, or that names no day that exists, sets PAWL_ERROR_INVALID. */
bool cron_parse(const char *line, Cron *cron, GError **error);

/* The first time after `now`, or 0 if that is past the year 9999. A time that the clocks skip is moved forward by the
 * length of the gap. One that they show twice counts once, unless the line names every hour. */
int64_t cron_next(const Cron *cron, GTimeZone *zone, int64_t now);
