/* Times that are written as text: ISO 8601 dates, durations and repetitions, and cron. Pure.
 * Bad text sets PAWL_ERROR_INVALID, and says what is wrong with it. */
#pragma once

#include "base/text.h"

typedef enum {
    TIMER_DATE,
    TIMER_DURATION,
    TIMER_CYCLE
} TimerKind;

/* When a timer that is set at `now` is first due, or 0 for a cycle with no time left in it. For a cycle, `*cycle`
 * becomes a text that fixes its grid, to be stored and given to timer_next. Otherwise it becomes NULL, and a time
 * before 1970 becomes 1. */
bool timer_first(TimerKind kind, const char *text, GTimeZone *zone, int64_t now, int64_t *due, Text **cycle,
                 GError **error);
/* The cycle's first time after `now`, or 0 if there is none. Missed times are skipped. */
int64_t timer_next(const Text *cycle, GTimeZone *zone, int64_t now);

/* A retry cycle, "R5/PT5M" or "PT1M,PT5M". Gives the attempts in all, and the pause after a failure that leaves
 * `attempts_left` of them. A negative `attempts_left` stands for the first failure. */
bool retry_cycle_read(const char *text, int64_t attempts_left, GTimeZone *zone, int64_t now, int64_t *attempts,
                      int64_t *pause, GError **error);
