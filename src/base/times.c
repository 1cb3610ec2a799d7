#include "base/times.h"

#include "base/limits.h"

#include <glib.h>
#include <time.h>

TimeText time_format(int64_t time)
{
    /* Counted from the first time, so that one before 1970 rounds down too. */
    int64_t since_first = CLAMP(time, TIME_MIN, TIME_MAX) - TIME_MIN;
    struct tm parts;
    gmtime_r(&(time_t){since_first / SECOND + TIME_MIN / SECOND}, &parts);
    TimeText out;
    g_snprintf(out.text, sizeof out.text, "%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", parts.tm_year + 1900, parts.tm_mon + 1,
               parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec, (int)(since_first % SECOND));
    return out;
}

bool time_parse(const char *text, int64_t *time)
{
    g_autoptr(GDateTime) date = g_date_time_new_from_iso8601(text, NULL);
    if (date == NULL)
        return false;
    int64_t named = g_date_time_to_unix(date) * SECOND + g_date_time_get_microsecond(date) / 1000;
    *time = CLAMP(named, TIME_MIN, TIME_MAX);
    return true;
}
