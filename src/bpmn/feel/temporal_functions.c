#include "bpmn/feel/functions.h"
#include "bpmn/feel/temporal.h"

#include <string.h>

#define OFFSET_MAX (18 * G_TIME_SPAN_HOUR)

/* The variant is the kind that it must be. */
static Datum parse(const FeelCall *call)
{
    Datum parsed = temporal_parse(call->run, call->arguments[0].text);
    if (call->variant == DATUM_DATE_TIME && parsed.kind == DATUM_DATE)
        return temporal_combine(parsed, temporal_time(0, 0, 0));
    bool fits = call->variant == DATUM_DAYS ? temporal_is_duration(parsed) : (int)parsed.kind == call->variant;
    return fits ? parsed : NO_DATUM;
}

static Datum date_of(const FeelCall *call)
{
    return temporal_date_of(call->arguments[0]);
}

static Datum time_of(const FeelCall *call)
{
    return temporal_time_of(call->arguments[0]);
}

static Datum make_date(const FeelCall *call)
{
    int64_t parts[3];
    for (guint i = 0; i < 3; i++)
        if (!datum_to_int(call->arguments[i], &parts[i]))
            return NO_DATUM;
    return temporal_date(parts[0], parts[1], parts[2]);
}

static Datum make_time(const FeelCall *call)
{
    int64_t hour = 0;
    int64_t minute = 0;
    int64_t microseconds = 0;
    Datum seconds = datum_number(decimal_multiply(call->arguments[2].number, decimal_whole(G_TIME_SPAN_SECOND)));
    if (!datum_to_int(call->arguments[0], &hour) || !datum_to_int(call->arguments[1], &minute) ||
        !datum_to_int(seconds, &microseconds))
        return NO_DATUM;
    Datum time = temporal_time(hour, minute, microseconds);
    Datum offset = call->count > 3 ? call->arguments[3] : NO_DATUM;
    if (time.kind == DATUM_NULL || offset.kind == DATUM_NULL)
        return time;
    if (offset.kind != DATUM_DAYS || ABS(offset.span) > OFFSET_MAX)
        return NO_DATUM;
    time.moment.zoned = true;
    time.moment.offset = offset.span / G_TIME_SPAN_SECOND;
    return time;
}

static Datum combine(const FeelCall *call)
{
    return temporal_combine(call->arguments[0], call->arguments[1]);
}

static Datum in_zone(const FeelCall *call)
{
    if (call->arguments[0].kind != DATUM_DATE_TIME)
        return NO_DATUM;
    return temporal_in_zone(call->run, call->arguments[0], call->arguments[1].text->data);
}

static Datum months_between(const FeelCall *call)
{
    GDate from = temporal_day_of(call->arguments[0]);
    GDate to = temporal_day_of(call->arguments[1]);
    int months = (g_date_get_year(&to) - g_date_get_year(&from)) * 12 + (int)g_date_get_month(&to) -
                 (int)g_date_get_month(&from);
    int days = g_date_get_day(&to) - g_date_get_day(&from);
    return temporal_duration(DATUM_MONTHS, decimal_whole(months - (months > 0 && days < 0) + (months < 0 && days > 0)));
}

static Datum now(const FeelCall *call)
{
    int64_t instant = call->run->scope->now;
    Datum local = temporal_local(instant);
    local.moment.zoned = true;
    local.moment.offset = (local.moment.wall / 1000 - instant) / 1000;
    return local;
}

static Datum today(const FeelCall *call)
{
    return temporal_date_of(temporal_local(call->run->scope->now));
}

static Datum day_of_week(const FeelCall *call)
{
    static const char *const NAMES[] = {"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"};
    GDate day = temporal_day_of(call->arguments[0]);
    const char *name = NAMES[g_date_get_weekday(&day) - 1];
    return datum_string(call->run, name, strlen(name));
}

static Datum month_of_year(const FeelCall *call)
{
    static const char *const NAMES[] = {"January", "February", "March",     "April",   "May",      "June",
                                        "July",    "August",   "September", "October", "November", "December"};
    GDate day = temporal_day_of(call->arguments[0]);
    const char *name = NAMES[g_date_get_month(&day) - 1];
    return datum_string(call->run, name, strlen(name));
}

static Datum day_of_year(const FeelCall *call)
{
    GDate day = temporal_day_of(call->arguments[0]);
    return datum_whole(g_date_get_day_of_year(&day));
}

static Datum week_of_year(const FeelCall *call)
{
    GDate day = temporal_day_of(call->arguments[0]);
    return datum_whole(g_date_get_iso8601_week_of_year(&day));
}

static Datum last_day_of_month(const FeelCall *call)
{
    GDate day = temporal_day_of(call->arguments[0]);
    GDateYear year = g_date_get_year(&day);
    GDateMonth month = g_date_get_month(&day);
    return temporal_date(year, month, g_date_get_days_in_month(month, year));
}

const FeelFunction FEEL_TEMPORAL_FUNCTIONS[] = {
    {"date", "from", "s", parse, DATUM_DATE},
    {"date", "from", "d", date_of, 0},
    {"date", "year, month, day", "nnn", make_date, 0},
    {"time", "from", "s", parse, DATUM_TIME},
    {"time", "from", "d", time_of, 0},
    {"time", "hour, minute, second, offset", "nnn|a", make_time, 0},
    {"date and time", "from", "s", parse, DATUM_DATE_TIME},
    {"date and time", "date, time", "dt", combine, 0},
    {"date and time", "date, timezone", "ds", in_zone, 0},
    {"duration", "from", "s", parse, DATUM_DAYS},
    {"years and months duration", "from, to", "dd", months_between, 0},
    {"now", "", "", now, 0},
    {"today", "", "", today, 0},
    {"day of week", "date", "d", day_of_week, 0},
    {"day of year", "date", "d", day_of_year, 0},
    {"week of year", "date", "d", week_of_year, 0},
    {"month of year", "date", "d", month_of_year, 0},
    {"last day of month", "date", "d", last_day_of_month, 0},
    {0},
};
