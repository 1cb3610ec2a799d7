#include "core/wall.h"

#include "base/zone.h"

#define GDATE_DAY_OF_1970 719163

Wall wall_of(int64_t time)
{
    int64_t since_year_1 = time + GDATE_DAY_OF_1970 * DAY_MS;
    Wall wall = {.time_of_day = since_year_1 % DAY_MS};
    g_date_set_julian(&wall.date, (guint32)(since_year_1 / DAY_MS));
    return wall;
}

int64_t wall_time(const Wall *wall)
{
    return ((int64_t)g_date_get_julian(&wall->date) - GDATE_DAY_OF_1970) * DAY_MS + wall->time_of_day;
}

bool wall_shift_days(Wall *wall, double days)
{
    double day = g_date_get_julian(&wall->date) + days;
    if (day < 1 || day > 10001 * 366)
        return false;
    g_date_set_julian(&wall->date, (guint32)day);
    return true;
}

bool wall_shift_months(Wall *wall, double months, int day)
{
    double index = g_date_get_year(&wall->date) * 12 + (g_date_get_month(&wall->date) - 1) + months;
    if (index < 12 || index > 10001 * 12)
        return false;
    GDateYear year = (GDateYear)((int)index / 12);
    GDateMonth month = (GDateMonth)((int)index % 12 + 1);
    g_date_set_dmy(&wall->date, (GDateDay)MIN(day, g_date_get_days_in_month(month, year)), month, year);
    return true;
}

int64_t wall_instant(const Wall *wall, GTimeZone *zone, int64_t from, int64_t now)
{
    /* A step that changes nothing must not jump between the two passes of a repeated hour. */
    if (wall_time(wall) == zone_wall_time(zone, from))
        return from;
    return zone_instant(zone, wall_time(wall), now);
}
