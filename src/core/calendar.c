#include "core/calendar.h"

#include "base/error.h"
#include "base/limits.h"
#include "base/zone.h"
#include "core/wall.h"

#include <math.h>

typedef enum {
    SETS_NOTHING = 0,
    SETS_TIMESTAMP = 1 << 0,
    SETS_TIME_OF_DAY = 1 << 1,
    SETS_WEEKDAY = 1 << 2,
    SETS_DAY_OF_MONTH = 1 << 3,
} Sets;

/* A wait part of the way through its methods. */
typedef struct {
    GTimeZone *zone;
    int64_t start;
    int64_t time;
    unsigned set;     /* the Sets of the methods so far */
    Sets last_day;    /* whether a weekday or a day of the month was named last; it is how `at` recurs */
    int day_of_month; /* as it was asked for, though the month may be shorter */
} Cursor;

typedef struct Method Method;
struct Method {
    const char *name;
    bool (*apply)(Cursor *cursor, const Method *method, const CalendarMove *move, GError **error);
    int unit; /* milliseconds, days or months in one of it; for a weekday, its GDateWeekday */
    Sets sets;
};

static bool out_of_range(GError **error)
{
    return fail(error, PAWL_ERROR_INVALID, "the wait would end outside the years 1 to 9999");
}

/* Doubles hold every time in range exactly, and cannot overflow on the way here. */
static bool set_time(Cursor *cursor, double time, GError **error)
{
    if (!(time >= (double)WALL_TIME_MIN && time <= (double)TIME_MAX))
        return out_of_range(error);
    cursor->time = (int64_t)time;
    return true;
}

static Wall read_wall(const Cursor *cursor)
{
    return wall_of(zone_wall_time(cursor->zone, cursor->time));
}

static bool is_past(const Cursor *cursor, const Wall *wall)
{
    return wall_instant(wall, cursor->zone, cursor->time, cursor->start) < cursor->start;
}

static bool set_wall(Cursor *cursor, const Wall *wall, GError **error)
{
    return set_time(cursor, (double)wall_instant(wall, cursor->zone, cursor->time, cursor->start), error);
}

static bool shift_days(Wall *wall, double days, GError **error)
{
    return wall_shift_days(wall, days) || out_of_range(error);
}

static bool shift_months(Wall *wall, double months, int day, GError **error)
{
    return wall_shift_months(wall, months, day) || out_of_range(error);
}

/* A number may come as text, such as a setting read from the environment. */
static bool read_number(const CalendarMove *move, double *number, GError **error)
{
    *number = move->number;
    if (move->text != NULL) {
        char *end = NULL;
        *number = g_ascii_strtod(move->text, &end);
        if (end == move->text || *end != '\0')
            return fail(error, PAWL_ERROR_INVALID, "\"%s\" is not a number", move->text);
    }
    return isfinite(*number) || fail(error, PAWL_ERROR_INVALID, "it takes a finite number, not %g", *number);
}

static bool read_time_of_day(const char *text, int64_t *time_of_day)
{
    static const unsigned LARGEST[] = {23, 59, 59};
    g_auto(GStrv) parts = g_strsplit(text, ":", G_N_ELEMENTS(LARGEST));
    size_t count = g_strv_length(parts);
    *time_of_day = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(LARGEST); i++) {
        guint64 part = 0;
        if (i < count && !g_ascii_string_to_unsigned(parts[i], 10, 0, LARGEST[i], &part, NULL))
            return false;
        *time_of_day = *time_of_day * 60 + (int64_t)part * 1000;
    }
    return count > 0;
}

static bool add_elapsed(Cursor *cursor, const Method *method, const CalendarMove *move, GError **error)
{
    double count;
    return read_number(move, &count, error) &&
           set_time(cursor, (double)cursor->time + round(count * method->unit), error);
}

static bool add_days(Cursor *cursor, const Method *method, const CalendarMove *move, GError **error)
{
    double count;
    Wall wall = read_wall(cursor);
    return read_number(move, &count, error) && shift_days(&wall, round(count * method->unit), error) &&
           set_wall(cursor, &wall, error);
}

static bool add_months(Cursor *cursor, const Method *method, const CalendarMove *move, GError **error)
{
    double count;
    Wall wall = read_wall(cursor);
    return read_number(move, &count, error) &&
           shift_months(&wall, round(count * method->unit), g_date_get_day(&wall.date), error) &&
           set_wall(cursor, &wall, error);
}

static bool go_to_timestamp(Cursor *cursor, const Method *method, const CalendarMove *move, GError **error)
{
    double seconds;
    if (!read_number(move, &seconds, error))
        return false;
    return set_time(cursor, round(seconds * method->unit), NULL) ||
           fail(error, PAWL_ERROR_INVALID, "%.17g is outside the years 1 to 9999. It takes seconds, not milliseconds",
                seconds);
}

static bool go_to_weekday(Cursor *cursor, const Method *method, const CalendarMove *move, GError **error)
{
    double nth;
    if (!read_number(move, &nth, error))
        return false;
    if (nth < 1 || nth != floor(nth))
        return fail(error, PAWL_ERROR_INVALID, "it takes a whole number from 1, not %g", nth);
    cursor->last_day = SETS_WEEKDAY;
    Wall wall = read_wall(cursor);
    int days_to_first = (method->unit - (int)g_date_get_weekday(&wall.date) + 7) % 7;
    return shift_days(&wall, days_to_first + 7 * (nth - 1), error) && set_wall(cursor, &wall, error);
}

/* Goes to `wall`, or if that is past, to the same time on the next day that fits the last day named. */
static bool go_to_coming(Cursor *cursor, Wall *wall, GError **error)
{
    if (is_past(cursor, wall)) {
        bool shifted = cursor->last_day == SETS_DAY_OF_MONTH
                           ? shift_months(wall, 1, cursor->day_of_month, error)
                           : shift_days(wall, cursor->last_day == SETS_WEEKDAY ? 7 : 1, error);
        if (!shifted)
            return false;
    }
    return set_wall(cursor, wall, error);
}

static bool go_to_day_of_month(Cursor *cursor, G_GNUC_UNUSED const Method *method, const CalendarMove *move,
                               GError **error)
{
    double day;
    if (!read_number(move, &day, error))
        return false;
    if (day < 1 || day > 31 || day != floor(day))
        return fail(error, PAWL_ERROR_INVALID, "it takes a whole number from 1 to 31, not %g", day);
    cursor->last_day = SETS_DAY_OF_MONTH;
    cursor->day_of_month = (int)day;
    Wall wall = read_wall(cursor);
    return shift_months(&wall, 0, cursor->day_of_month, error) && go_to_coming(cursor, &wall, error);
}

static bool go_to_time_of_day(Cursor *cursor, G_GNUC_UNUSED const Method *method, const CalendarMove *move,
                              GError **error)
{
    Wall wall = read_wall(cursor);
    if (move->text == NULL)
        return fail(error, PAWL_ERROR_INVALID, "it takes a string such as \"8:30\", not the number %g", move->number);
    if (!read_time_of_day(move->text, &wall.time_of_day))
        return fail(error, PAWL_ERROR_INVALID, "it takes H[:M[:S]] from \"0\" to \"23:59:59\", not \"%s\"", move->text);
    return go_to_coming(cursor, &wall, error);
}

static const Method METHODS[] = {
    {"seconds", add_elapsed, 1000, SETS_NOTHING},
    {"minutes", add_elapsed, 60 * 1000, SETS_NOTHING},
    {"hours", add_elapsed, 60 * 60 * 1000, SETS_NOTHING},
    {"days", add_days, 1, SETS_NOTHING},
    {"weeks", add_days, 7, SETS_NOTHING},
    {"months", add_months, 1, SETS_NOTHING},
    {"years", add_months, 12, SETS_NOTHING},
    {"timestamp", go_to_timestamp, 1000, SETS_TIMESTAMP},
    {"at", go_to_time_of_day, 0, SETS_TIME_OF_DAY},
    {"dayOfMonth", go_to_day_of_month, 0, SETS_DAY_OF_MONTH},
    {"monday", go_to_weekday, G_DATE_MONDAY, SETS_WEEKDAY},
    {"tuesday", go_to_weekday, G_DATE_TUESDAY, SETS_WEEKDAY},
    {"wednesday", go_to_weekday, G_DATE_WEDNESDAY, SETS_WEEKDAY},
    {"thursday", go_to_weekday, G_DATE_THURSDAY, SETS_WEEKDAY},
    {"friday", go_to_weekday, G_DATE_FRIDAY, SETS_WEEKDAY},
    {"saturday", go_to_weekday, G_DATE_SATURDAY, SETS_WEEKDAY},
    {"sunday", go_to_weekday, G_DATE_SUNDAY, SETS_WEEKDAY},
};

static bool apply_move(Cursor *cursor, const CalendarMove *move, GError **error)
{
    const Method *method = METHODS;
    while (g_strcmp0(method->name, move->method) != 0)
        if (++method == METHODS + G_N_ELEMENTS(METHODS))
            return fail(error, PAWL_ERROR_INVALID, "a wait has no such method");
    if (cursor->set & method->sets)
        return fail(error, PAWL_ERROR_INVALID, "a wait takes only one %s",
                    method->sets == SETS_WEEKDAY ? "weekday" : method->name);
    cursor->set |= method->sets;
    if ((cursor->set & SETS_TIMESTAMP) && cursor->set != SETS_TIMESTAMP)
        return fail(error, PAWL_ERROR_INVALID, "timestamp cannot be combined with at, dayOfMonth or a weekday");
    return method->apply(cursor, method, move, error);
}

bool calendar_resolve(const CalendarMove *moves, size_t count, GTimeZone *zone, int64_t start, int64_t *deadline,
                      GError **error)
{
    Cursor cursor = {.zone = zone, .start = start};
    if (!set_time(&cursor, (double)start, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!apply_move(&cursor, &moves[i], error)) {
            g_prefix_error(error, "%s(): ", moves[i].method);
            return false;
        }
    }
    *deadline = MAX(cursor.time, start);
    return true;
}
