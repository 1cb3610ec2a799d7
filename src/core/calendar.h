/* Calendar arithmetic: turns the description of a wait into its deadline. docs/waits.md defines the methods. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* One method of a wait, such as days(3) or at("8:30"). `text` is set when the argument is a string. */
typedef struct {
    const char *method;
    double number;
    const char *text;
} CalendarMove;

/* Applies `moves` in order to the time `start` (milliseconds since 1970). The deadline is never before it. Pure.
 * A bad method, argument or combination, or a result past the year 9999, sets PAWL_ERROR_INVALID. */
bool calendar_resolve(const CalendarMove *moves, size_t count, GTimeZone *zone, int64_t start, int64_t *deadline,
                      GError **error);
