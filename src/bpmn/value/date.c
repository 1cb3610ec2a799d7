#include "base/limits.h"
#include "base/zone.h"
#include "bpmn/value/internal.h"

#include <time.h>

static int64_t date_clamp(int64_t time)
{
    return CLAMP(time, TIME_MIN, TIME_MAX);
}

/* An offset of 0 is written as `utc`, and another has `colon` between its hours and minutes. */
static DateText format_in(GTimeZone *zone, int64_t time, const char *utc, const char *colon)
{
    time = date_clamp(time);
    /* In whole minutes, or the text of a date from before standard time would mean another instant. */
    int offset = zone == NULL ? 0 : (int)((zone_wall_time(zone, time) - time) / (60 * SECOND));
    if (date_clamp(time + offset * 60 * SECOND) != time + offset * 60 * SECOND)
        offset = 0;
    int64_t since_first = time + offset * 60 * SECOND - TIME_MIN;
    struct tm parts;
    gmtime_r(&(time_t){since_first / SECOND + TIME_MIN / SECOND}, &parts);
    DateText date;
    int size = g_snprintf(date.text, sizeof date.text, "%04d-%02d-%02dT%02d:%02d:%02d.%03d%s", parts.tm_year + 1900,
                          parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
                          (int)(since_first % SECOND), offset == 0 ? utc : "");
    if (offset != 0)
        g_snprintf(date.text + size, sizeof date.text - size, "%c%02d%s%02d", offset < 0 ? '-' : '+', ABS(offset) / 60,
                   colon, ABS(offset) % 60);
    return date;
}

DateText date_format(int64_t time)
{
    return format_in(zone_local(), time, "+0000", "");
}

DateText date_format_utc(int64_t time)
{
    return format_in(NULL, time, "Z", ":");
}

DateText date_describe(int64_t time, bool is_date_time)
{
    if (is_date_time)
        return format_in(zone_local(), time, "Z", ":");
    int64_t seconds = (date_clamp(time) - TIME_MIN) / SECOND + TIME_MIN / SECOND;
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(seconds);
    g_autoptr(GDateTime) local = g_date_time_to_timezone(utc, zone_local());
    GDateTime *shown = local != NULL ? local : utc;
    /* Not strftime's names, which follow the locale. */
    const char *weekday = &"MonTueWedThuFriSatSun"[3 * (g_date_time_get_day_of_week(shown) - 1)];
    const char *month = &"JanFebMarAprMayJunJulAugSepOctNovDec"[3 * (g_date_time_get_month(shown) - 1)];
    g_autofree char *rest = g_date_time_format(shown, "%d %H:%M:%S %Z %Y");
    DateText date;
    g_snprintf(date.text, sizeof date.text, "%.3s %.3s %s", weekday, month, rest);
    return date;
}

bool date_parse(const char *text, int64_t *time)
{
    g_autoptr(GDateTime) moment = g_date_time_new_from_iso8601(text, NULL);
    if (moment == NULL)
        return false;
    g_autoptr(GDateTime) epoch = g_date_time_new_from_unix_utc(0);
    int64_t fraction = g_date_time_get_microsecond(moment);
    *time = (g_date_time_difference(moment, epoch) - fraction) / 1000 + fraction / 1000;
    return true;
}
