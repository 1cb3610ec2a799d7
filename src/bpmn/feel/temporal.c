#include "bpmn/feel/temporal.h"

#include "base/zone.h"

#include <string.h>

/* GDate's numbers for two days. */
#define DAY_OF_1970 719163
#define LAST_DAY_OF_9999 3652059

static int64_t floor_divide(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

static int64_t day_number(int64_t wall)
{
    return floor_divide(wall, G_TIME_SPAN_DAY) + DAY_OF_1970;
}

static int64_t time_of_day(int64_t wall)
{
    return wall - floor_divide(wall, G_TIME_SPAN_DAY) * G_TIME_SPAN_DAY;
}

static Datum moment_of(DatumKind kind, Moment moment)
{
    if (kind == DATUM_TIME)
        moment.wall = time_of_day(moment.wall);
    else if (kind == DATUM_DATE)
        moment = (Moment){.wall = moment.wall - time_of_day(moment.wall)};
    int64_t day = day_number(moment.wall);
    return day < 1 || day > LAST_DAY_OF_9999 ? NO_DATUM : (Datum){.kind = kind, .moment = moment};
}

/* Sets the wall time, and the offset that a named zone has then. */
static Moment at_wall(Moment moment, int64_t wall)
{
    moment.wall = wall;
    if (moment.zone != NULL) {
        int64_t milliseconds = floor_divide(wall, 1000);
        int64_t instant = zone_instant(moment.zone, milliseconds, INT64_MIN);
        int64_t shown = zone_wall_time(moment.zone, instant);
        moment.wall += (shown - milliseconds) * 1000;
        moment.offset = (shown - instant) / 1000;
    }
    return moment;
}

static Moment at_instant(Moment moment, int64_t instant)
{
    if (moment.zone != NULL) {
        int64_t milliseconds = floor_divide(instant, 1000);
        moment.offset = (zone_wall_time(moment.zone, milliseconds) - milliseconds) / 1000;
    }
    moment.wall = instant + moment.offset * G_TIME_SPAN_SECOND;
    return moment;
}

Datum temporal_date(int64_t year, int64_t month, int64_t day)
{
    if (year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 || day > g_date_get_days_in_month(month, year))
        return NO_DATUM;
    GDate date = {0};
    g_date_set_dmy(&date, day, month, year);
    return moment_of(DATUM_DATE, (Moment){.wall = ((int64_t)g_date_get_julian(&date) - DAY_OF_1970) * G_TIME_SPAN_DAY});
}

Datum temporal_time(int64_t hour, int64_t minute, int64_t microseconds)
{
    if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || microseconds < 0 || microseconds >= G_TIME_SPAN_MINUTE)
        return NO_DATUM;
    return moment_of(DATUM_TIME,
                     (Moment){.wall = hour * G_TIME_SPAN_HOUR + minute * G_TIME_SPAN_MINUTE + microseconds});
}

Datum temporal_duration(DatumKind kind, Decimal span)
{
    int64_t longest = kind == DATUM_MONTHS ? 12 * 10000 : G_TIME_SPAN_DAY * 366 * 10000;
    int64_t whole = 0;
    if (!decimal_to_whole(decimal_round(span, 0, ROUND_DOWN), &whole) || whole > longest || whole < -longest)
        return NO_DATUM;
    return (Datum){.kind = kind, .span = whole};
}

Datum temporal_combine(Datum date, Datum time)
{
    if (date.kind == DATUM_NULL || time.kind == DATUM_NULL)
        return NO_DATUM;
    return moment_of(DATUM_DATE_TIME, at_wall(time.moment, temporal_date_of(date).moment.wall + time.moment.wall));
}

Datum temporal_date_of(Datum moment)
{
    return moment.kind == DATUM_NULL ? moment : moment_of(DATUM_DATE, moment.moment);
}

Datum temporal_time_of(Datum moment)
{
    moment.moment.zoned |= moment.kind == DATUM_DATE; /* A date's time is midnight in UTC. */
    return moment_of(DATUM_TIME, moment.moment);
}

GDate temporal_day_of(Datum moment)
{
    GDate date = {0};
    g_date_set_julian(&date, day_number(moment.moment.wall));
    return date;
}

Datum temporal_in_zone(FeelRun *run, Datum moment, const char *name)
{
    Moment zone = {.zoned = true};
    if (moment.kind == DATUM_NULL)
        return moment;
    if (!temporal_parse_offset(name, &zone.offset)) {
        Datum kept = datum_string(run, name, strlen(name));
        zone.zone = zone_find(name, NULL);
        if (zone.zone == NULL || kept.kind == DATUM_NULL) {
            feel_spend(run, 1000); /* Looking for a zone that is not there is slow. */
            return NO_DATUM;
        }
        zone.zone_name = kept.text;
    }
    return moment_of(moment.kind, moment.moment.zoned ? at_instant(zone, temporal_instant(moment.moment))
                                                      : at_wall(zone, moment.moment.wall));
}

Datum temporal_local(int64_t milliseconds)
{
    if (milliseconds > INT64_MAX / 2000 || milliseconds < INT64_MIN / 2000)
        return NO_DATUM;
    return moment_of(DATUM_DATE_TIME, (Moment){.wall = zone_wall_time(zone_local(), milliseconds) * 1000});
}

int64_t temporal_to_date(Moment moment)
{
    int64_t milliseconds = floor_divide(temporal_instant(moment), 1000);
    return moment.zoned ? milliseconds : zone_instant(zone_local(), milliseconds, INT64_MIN);
}

Datum temporal_add(Datum moment, Datum duration)
{
    if (duration.kind == DATUM_DAYS && moment.kind == DATUM_TIME) {
        moment.moment.wall += duration.span;
        return moment_of(DATUM_TIME, moment.moment);
    }
    if (duration.kind == DATUM_DAYS)
        return moment_of(moment.kind, at_instant(moment.moment, temporal_instant(moment.moment) + duration.span));
    if (moment.kind == DATUM_TIME)
        return NO_DATUM;

    GDate day = temporal_day_of(moment);
    int64_t months = g_date_get_year(&day) * 12 + (g_date_get_month(&day) - 1) + duration.span;
    if (months < 12)
        return NO_DATUM;
    int64_t year = months / 12;
    int64_t month = months % 12 + 1;
    Datum date = temporal_date(year, month, MIN(g_date_get_day(&day), g_date_get_days_in_month(month, year)));
    return moment.kind == DATUM_DATE ? date : temporal_combine(date, temporal_time_of(moment));
}

static Datum part_of(int64_t amount, int64_t unit, int64_t whole)
{
    return datum_whole(amount % whole / unit);
}

static Datum duration_property(Datum duration, const char *name)
{
    static const struct {
        DatumKind kind;
        const char *name;
        int64_t unit;
        int64_t whole;
    } PARTS[] = {
        {DATUM_MONTHS, "years", 12, INT64_MAX},
        {DATUM_MONTHS, "months", 1, 12},
        {DATUM_DAYS, "days", G_TIME_SPAN_DAY, INT64_MAX},
        {DATUM_DAYS, "hours", G_TIME_SPAN_HOUR, G_TIME_SPAN_DAY},
        {DATUM_DAYS, "minutes", G_TIME_SPAN_MINUTE, G_TIME_SPAN_HOUR},
        {DATUM_DAYS, "seconds", G_TIME_SPAN_SECOND, G_TIME_SPAN_MINUTE},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(PARTS); i++)
        if (PARTS[i].kind == duration.kind && g_str_equal(PARTS[i].name, name))
            return part_of(duration.span, PARTS[i].unit, PARTS[i].whole);
    return NO_DATUM;
}

static Datum time_property(Moment moment, const char *name)
{
    int64_t time = time_of_day(moment.wall);
    if (g_str_equal(name, "hour"))
        return part_of(time, G_TIME_SPAN_HOUR, G_TIME_SPAN_DAY);
    if (g_str_equal(name, "minute"))
        return part_of(time, G_TIME_SPAN_MINUTE, G_TIME_SPAN_HOUR);
    if (g_str_equal(name, "second"))
        return part_of(time, G_TIME_SPAN_SECOND, G_TIME_SPAN_MINUTE);
    if (g_str_equal(name, "time offset") && moment.zoned)
        return temporal_duration(DATUM_DAYS, decimal_whole(moment.offset * G_TIME_SPAN_SECOND));
    if (g_str_equal(name, "timezone") && moment.zone != NULL)
        return datum_text(moment.zone_name);
    return NO_DATUM;
}

Datum temporal_property(Datum datum, const char *name)
{
    if (temporal_is_duration(datum))
        return duration_property(datum, name);
    if (datum.kind != DATUM_TIME) {
        GDate day = temporal_day_of(datum);
        if (g_str_equal(name, "year"))
            return datum_whole(g_date_get_year(&day));
        if (g_str_equal(name, "month"))
            return datum_whole(g_date_get_month(&day));
        if (g_str_equal(name, "day"))
            return datum_whole(g_date_get_day(&day));
        if (g_str_equal(name, "weekday"))
            return datum_whole(g_date_get_weekday(&day));
    }
    return datum.kind == DATUM_DATE ? NO_DATUM : time_property(datum.moment, name);
}
