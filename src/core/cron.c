#include "core/cron.h"

#include "base/error.h"
#include "base/zone.h"
#include "core/wall.h"

#include <string.h>

#define BIT(number) (UINT64_C(1) << (number))
#define EVERY_HOUR (BIT(24) - 1)
#define NEVER INT64_MAX

/* ---- The next time ---- */

static bool has(uint64_t set, int number)
{
    return (set & BIT(number)) != 0;
}

/* The least member that is at least `from`, or -1. */
static int first_from(uint64_t set, int from)
{
    return set >> from == 0 ? -1 : from + __builtin_ctzll(set >> from);
}

/* As a set: the day from Monday to Friday that is nearest to `day`, within the month. */
static uint64_t nearest_workday(int day, int weekday, int length)
{
    if (weekday == 6)
        return day == 1 ? BIT(3) : BIT(day) >> 1;
    if (weekday == 0)
        return day == length ? BIT(day) >> 2 : BIT(day) << 1;
    return BIT(day);
}

/* The days that the line names in the month of `date`. */
static uint64_t days_in_month(const Cron *cron, GDate date)
{
    if (!has(cron->months, g_date_get_month(&date)))
        return 0;
    g_date_set_day(&date, 1);
    int first_weekday = g_date_get_weekday(&date);
    int length = g_date_get_days_in_month(g_date_get_month(&date), g_date_get_year(&date));
    uint64_t by_number = cron->days;
    uint64_t by_weekday = 0;
    for (int day = 1; day <= length; day++) {
        int weekday = (first_weekday + day - 1) % 7;
        if (has(cron->days_before_last, length - day))
            by_number |= BIT(day);
        if (has(cron->workdays_near, day) || (day == length && has(cron->workdays_near, 0)))
            by_number |= nearest_workday(day, weekday, length);
        if (has(cron->weekdays[(day - 1) / 7], weekday) || (day + 7 > length && has(cron->last_weekdays, weekday)))
            by_weekday |= BIT(day);
    }
    return by_number & by_weekday;
}

/* Moves `wall` on to a day that the line names, if it is not one. */
static bool find_day(const Cron *cron, Wall *wall)
{
    /* No kind of year stays away for more than 40 years. */
    for (int months = 0; months <= 41 * 12; months++) {
        int day = first_from(days_in_month(cron, wall->date), g_date_get_day(&wall->date));
        if (day > 0)
            return wall_shift_months(wall, 0, day);
        if (!wall_shift_months(wall, 1, 1))
            break;
    }
    return false;
}

/* The first second of a day, from `from` on, that the line names, or -1. */
static int find_second(const Cron *cron, int from)
{
    for (int hour = first_from(cron->hours, from / 3600); hour >= 0; hour = first_from(cron->hours, hour + 1)) {
        int in_hour = MAX(from - hour * 3600, 0);
        for (int minute = first_from(cron->minutes, in_hour / 60); minute >= 0;
             minute = first_from(cron->minutes, minute + 1)) {
            int second = first_from(cron->seconds, MAX(in_hour - minute * 60, 0));
            if (second >= 0)
                return hour * 3600 + minute * 60 + second;
        }
    }
    return -1;
}

static int64_t next_wall_time(const Cron *cron, int64_t after)
{
    Wall wall = wall_of(after);
    int second = find_second(cron, (int)(wall.time_of_day / SECOND) + 1);
    if (second < 0 || !has(days_in_month(cron, wall.date), g_date_get_day(&wall.date))) {
        if (!wall_shift_days(&wall, 1) || !find_day(cron, &wall))
            return NEVER;
        second = find_second(cron, 0);
    }
    wall.time_of_day = second * SECOND;
    return wall_time(&wall);
}

static int64_t offset_at(GTimeZone *zone, int64_t instant)
{
    return zone_wall_time(zone, instant) - instant;
}

/* When the clocks change between these two instants, or the earlier one if they do not. */
static int64_t find_change(GTimeZone *zone, int64_t before, int64_t after)
{
    int64_t new_offset = offset_at(zone, after);
    if (offset_at(zone, before) == new_offset)
        return before;
    while (after - before > 1) {
        int64_t middle = before + (after - before) / 2;
        *(offset_at(zone, middle) == new_offset ? &after : &before) = middle;
    }
    return after;
}

int64_t cron_next(const Cron *cron, GTimeZone *zone, int64_t now)
{
    int64_t change = find_change(zone, now - DAY_MS, now + DAY_MS);
    int64_t old_offset = offset_at(zone, now - DAY_MS);
    int64_t new_offset = offset_at(zone, change);
    /* The wall times before this one, the skipped and the repeated included, are read by the old offset. */
    int64_t old_end = change + MAX(old_offset, new_offset);
    int64_t new_start = cron->hours == EVERY_HOUR ? change + new_offset : old_end;

    int64_t wall = next_wall_time(cron, MAX(now + new_offset, new_start - 1));
    int64_t next = wall == NEVER ? NEVER : zone_instant(zone, wall, change);
    if (now + old_offset < old_end && (wall = next_wall_time(cron, now + old_offset)) < old_end)
        next = MIN(next, wall - old_offset);
    return next <= TIME_MAX ? next : 0;
}

/* ---- Reading ---- */

typedef enum {
    SECONDS,
    MINUTES,
    HOURS,
    DAYS,
    MONTHS,
    WEEKDAYS,
    FIELDS
} Field;

static const struct {
    const char *title;
    int least;
    int most;
    const char *names; /* three letters each, from `least` on */
} RANGES[FIELDS] = {
    [SECONDS] = {"second", 0, 59, ""},
    [MINUTES] = {"minute", 0, 59, ""},
    [HOURS] = {"hour", 0, 23, ""},
    [DAYS] = {"day of the month", 1, 31, ""},
    [MONTHS] = {"month", 1, 12, "JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC"},
    [WEEKDAYS] = {"weekday", 0, 7, "SUNMONTUEWEDTHUFRISAT"},
};

static const char *const MACROS[][2] = {
    {"@yearly", "0 0 0 1 1 *"}, {"@annually", "0 0 0 1 1 *"}, {"@monthly", "0 0 0 1 * *"}, {"@weekly", "0 0 0 * * 0"},
    {"@daily", "0 0 0 * * *"},  {"@midnight", "0 0 0 * * *"}, {"@hourly", "0 0 * * * *"},
};

static bool take(const char **at, char letter)
{
    bool is_there = g_ascii_toupper(**at) == letter;
    *at += is_there;
    return is_there;
}

static bool take_number(const char **at, int least, int most, int *number)
{
    if (!g_ascii_isdigit(**at))
        return false;
    char *end = NULL;
    guint64 read = g_ascii_strtoull(*at, &end, 10);
    *at = end;
    *number = (int)MIN(read, (guint64)most + 1);
    return *number >= least && *number <= most;
}

static bool take_member(const char **at, Field field, int *number)
{
    for (int i = 0; RANGES[field].names[3 * i] != '\0'; i++) {
        if (g_ascii_strncasecmp(*at, RANGES[field].names + 3 * i, 3) == 0) {
            *at += 3;
            *number = RANGES[field].least + i;
            return true;
        }
    }
    return take_number(at, RANGES[field].least, RANGES[field].most, number);
}

/* A star, N or N-M, with or without a /step. A range may wrap round, as FRI-MON does. */
static bool read_range(const char *at, Field field, uint64_t *set)
{
    int least = RANGES[field].least;
    int from = least;
    int to = RANGES[field].most;
    int size = field == WEEKDAYS ? 7 : to - least + 1;
    int step = 1;
    if (!take(&at, '*') && !((field == DAYS || field == WEEKDAYS) && take(&at, '?')) && *at != '/') {
        if (!take_member(&at, field, &from))
            return false;
        if (*at == '\0')
            to = from;
        if (take(&at, '-') && !take_member(&at, field, &to))
            return false;
    }
    if ((take(&at, '/') && !take_number(&at, 1, size, &step)) || *at != '\0')
        return false;
    for (int number = from; number <= (to < from ? to + size : to); number += step)
        *set |= BIT(least + (number - least) % size);
    return true;
}

/* L, L-N, LW or NW. */
static bool read_special_day(const char *at, Cron *cron)
{
    int number = 0;
    bool is_last = take(&at, 'L');
    if (!is_last && !take_member(&at, DAYS, &number))
        return false;
    if (take(&at, 'W'))
        cron->workdays_near |= BIT(number);
    else if (is_last && (!take(&at, '-') || take_number(&at, 0, 30, &number)))
        cron->days_before_last |= BIT(number);
    else
        return false;
    return *at == '\0';
}

/* NL or N#M. */
static bool read_special_weekday(const char *at, Cron *cron)
{
    int weekday;
    int nth;
    if (!take_member(&at, WEEKDAYS, &weekday))
        return false;
    if (take(&at, 'L'))
        cron->last_weekdays |= BIT(weekday % 7);
    else if (take(&at, '#') && take_number(&at, 1, G_N_ELEMENTS(cron->weekdays), &nth))
        cron->weekdays[nth - 1] |= BIT(weekday % 7);
    else
        return false;
    return *at == '\0';
}

static bool read_field(const char *text, Field field, uint64_t *set, Cron *cron, GError **error)
{
    /* Camunda takes a bar for a comma. */
    g_auto(GStrv) items = g_strsplit_set(text, ",|", -1);
    for (char **item = items; *item != NULL; item++) {
        if (!read_range(*item, field, set) && !(field == DAYS && read_special_day(*item, cron)) &&
            !(field == WEEKDAYS && read_special_weekday(*item, cron)))
            return fail(error, PAWL_ERROR_INVALID, "\"%s\" does not fit the field for the %s, which goes from %d to %d",
                        *item, RANGES[field].title, RANGES[field].least, RANGES[field].most);
    }
    return true;
}

bool cron_parse(const char *line, Cron *cron, GError **error)
{
    if (strlen(line) > TIMER_BYTES_MAX)
        return fail(error, PAWL_ERROR_INVALID, "a cron line has at most %zu bytes", TIMER_BYTES_MAX);
    for (size_t i = 0; i < G_N_ELEMENTS(MACROS); i++)
        if (g_ascii_strcasecmp(line, MACROS[i][0]) == 0)
            line = MACROS[i][1];

    g_auto(GStrv) words = g_strsplit_set(line, " \t\r\n", -1);
    const char *fields[FIELDS];
    int count = 0;
    for (char **word = words; *word != NULL; word++)
        if (**word != '\0' && ++count <= FIELDS)
            fields[count - 1] = *word;
    if (count != FIELDS)
        return fail(error, PAWL_ERROR_INVALID,
                    "a cron line has 6 fields (second, minute, hour, day of the month, month, weekday), not %d", count);

    *cron = (Cron){0};
    uint64_t weekdays = 0;
    uint64_t *sets[FIELDS] = {&cron->seconds, &cron->minutes, &cron->hours, &cron->days, &cron->months, &weekdays};
    for (Field field = 0; field < FIELDS; field++)
        if (!read_field(fields[field], field, sets[field], cron, error))
            return false;
    for (size_t i = 0; i < G_N_ELEMENTS(cron->weekdays); i++)
        cron->weekdays[i] |= weekdays;

    Wall any_day = wall_of(0);
    return find_day(cron, &any_day) || fail(error, PAWL_ERROR_INVALID, "no year has such a day");
}
