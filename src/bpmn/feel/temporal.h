/* Dates, times and durations, to the microsecond, in the years 1 to 9999. What does not exist is null. */
#pragma once

#include "bpmn/feel/datum.h"

static inline bool temporal_is_moment(Datum datum)
{
    return datum.kind == DATUM_DATE || datum.kind == DATUM_TIME || datum.kind == DATUM_DATE_TIME;
}

static inline bool temporal_is_duration(Datum datum)
{
    return datum.kind == DATUM_DAYS || datum.kind == DATUM_MONTHS;
}

/* For comparing and subtracting. */
static inline int64_t temporal_instant(Moment moment)
{
    return moment.wall - moment.offset * G_TIME_SPAN_SECOND;
}

Datum temporal_date(int64_t year, int64_t month, int64_t day);
Datum temporal_time(int64_t hour, int64_t minute, int64_t microseconds);
/* `kind` is DATUM_DAYS or DATUM_MONTHS. It drops the fraction. */
Datum temporal_duration(DatumKind kind, Decimal span);
/* A date with a time, which brings its zone. */
Datum temporal_combine(Datum date, Datum time);
Datum temporal_date_of(Datum moment);
Datum temporal_time_of(Datum moment);
GDate temporal_day_of(Datum moment);

/* A time or a date and time, in the zone that `name` gives: Z, an offset or an IANA name. One that has a zone already
 * keeps its instant, and another its wall time. */
Datum temporal_in_zone(FeelRun *run, Datum moment, const char *name);
/* Between a Date variable's milliseconds and a date and time. One that has no zone is in the server's. */
Datum temporal_local(int64_t milliseconds);
int64_t temporal_to_date(Moment moment);

Datum temporal_add(Datum moment, Datum duration);
/* A property such as `year` or `hours`. */
Datum temporal_property(Datum datum, const char *name);

/* Any of the five kinds, in its ISO 8601 form. */
Datum temporal_parse(FeelRun *run, const Text *text);
char *temporal_format(Datum datum);
/* Z or ±hh:mm. */
bool temporal_parse_offset(const char *text, int *offset);
