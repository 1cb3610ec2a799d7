/* java.util.Date, and Joda's DateTime in the server's zone. */
#include "base/containers.h"
#include "base/limits.h"
#include "base/zone.h"
#include "bpmn/formula/method.h"

#include <time.h>

/* The first seven are the parts of a wall time. */
typedef enum {
    YEAR,
    MONTH,
    DAY,
    HOUR_OF_DAY,
    MINUTE,
    SECOND_OF_MINUTE,
    MILLISECOND,
    WEEKDAY,
    DAY_OF_YEAR,
    WEEK
} Field;

typedef struct {
    int64_t fields[WEEK];
} Wall;

static const int64_t FIELD_MIN[] = {1, 1, 1, 0, 0, 0, 0, 1, 1};
static const int64_t FIELD_MAX[] = {9999, 12, 31, 23, 59, 59, 999, 7, 366};

static Wall wall_of(const Value *date)
{
    int64_t time = zone_wall_time(zone_local(), CLAMP(value_as_whole(date), TIME_MIN, TIME_MAX));
    int64_t milliseconds = (time % SECOND + SECOND) % SECOND;
    struct tm parts;
    gmtime_r(&(time_t){(time - milliseconds) / SECOND}, &parts);
    return (Wall){{parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
                   milliseconds, (parts.tm_wday + 6) % 7 + 1, parts.tm_yday + 1}};
}

static Value *refuse_range(const Call *call)
{
    return call_fail(call, "the date would lie outside the years 1 to 9999");
}

static Value *date_time_at(const Call *call, int64_t time)
{
    return time >= TIME_MIN && time <= TIME_MAX ? value_date_time(time) : refuse_range(call);
}

/* Days and months may lie outside their ranges, and carry over. */
static Value *date_time_of(const Call *call, const Wall *wall)
{
    const int64_t *fields = wall->fields;
    struct tm parts = {
        .tm_year = (int)fields[YEAR] - 1900,
        .tm_mon = (int)fields[MONTH] - 1,
        .tm_mday = (int)fields[DAY],
        .tm_hour = (int)fields[HOUR_OF_DAY],
        .tm_min = (int)fields[MINUTE],
        .tm_sec = (int)fields[SECOND_OF_MINUTE],
    };
    int64_t time = timegm(&parts) * SECOND + fields[MILLISECOND];
    if (time < TIME_MIN || time > TIME_MAX)
        return refuse_range(call);
    return date_time_at(call, zone_instant(zone_local(), time, INT64_MIN));
}

static int64_t days_in_month(const Wall *wall)
{
    struct tm last = {.tm_year = (int)wall->fields[YEAR] - 1900, .tm_mon = (int)wall->fields[MONTH]};
    timegm(&last);
    return last.tm_mday;
}

static Value *move(const Call *call, int sign)
{
    static const int64_t lengths[] = {
        [HOUR_OF_DAY] = HOUR, [MINUTE] = 60 * SECOND, [SECOND_OF_MINUTE] = SECOND, [MILLISECOND] = 1, [WEEK] = 0};
    Field field = call->variant;
    int64_t limit = 2 * TIME_MAX / (lengths[field] != 0 ? lengths[field] : 24 * HOUR);
    if (call->numbers[0] > limit || call->numbers[0] < -limit)
        return refuse_range(call);
    int64_t amount = sign * call->numbers[0];
    if (lengths[field] != 0)
        return date_time_at(call, value_as_whole(call->self) + amount * lengths[field]);
    Wall wall = wall_of(call->self);
    wall.fields[field == WEEK ? DAY : field] += field == WEEK ? 7 * amount : amount;
    if (field <= MONTH)
        wall.fields[DAY] = MIN(wall.fields[DAY], days_in_month(&wall));
    return date_time_of(call, &wall);
}

static Value *plus(const Call *call)
{
    return move(call, 1);
}

static Value *minus(const Call *call)
{
    return move(call, -1);
}

/* Sets the variant's field, and one more for each further argument. With no argument, it goes to midnight. */
static Value *with(const Call *call)
{
    Wall wall = wall_of(call->self);
    for (size_t i = 0; i < (call->count > 0 ? call->count : 4); i++) {
        Field field = call->variant + i;
        int64_t number = call->numbers[i];
        int64_t most = field == DAY ? days_in_month(&wall) : FIELD_MAX[field];
        if (number < FIELD_MIN[field] || number > most)
            return call_fail(call, "%" PRId64 " is not from %" PRId64 " to %" PRId64, number, FIELD_MIN[field], most);
        wall.fields[field >= WEEKDAY ? DAY : field] += number - wall.fields[field];
        if (field <= MONTH)
            wall.fields[DAY] = MIN(wall.fields[DAY], days_in_month(&wall));
    }
    return date_time_of(call, &wall);
}

static Value *with_millis(const Call *call)
{
    return date_time_at(call, call->numbers[0]);
}

static Value *get_field(const Call *call)
{
    return integer_of(wall_of(call->self).fields[call->variant]);
}

/* The variant is the type of the result. */
static Value *get_time(const Call *call)
{
    return value_whole(call->variant, value_as_whole(call->self));
}

static Value *has_order(const Call *call)
{
    return value_boolean(COMPARE(value_as_whole(call->self), call->numbers[0]) == call->variant);
}

static bool append_field(GString *out, const Value *date, const Wall *wall, char letter, int width)
{
    static const char letters[] = "yMdHmsSeD";
    const char *found = strchr(letters, letter == 'Y' ? 'y' : letter);
    if (letter == 'Z' && width <= 2) {
        int offset = (int)((zone_wall_time(zone_local(), value_as_whole(date)) - value_as_whole(date)) / (60 * SECOND));
        g_string_append_printf(out, "%c%02d%s%02d", offset < 0 ? '-' : '+', ABS(offset) / 60, width == 2 ? ":" : "",
                               ABS(offset) % 60);
        return true;
    }
    if (found == NULL || width > 4 || (letter == 'M' && width > 2) || (letter == 'S' && width != 3))
        return false;
    int number = (int)wall->fields[found - letters];
    g_string_append_printf(out, "%0*d", width, found == letters && width == 2 ? number % 100 : number);
    return true;
}

static Value *format(const Call *call)
{
    Wall wall = wall_of(call->self);
    g_autoptr(GString) out = g_string_new(NULL);
    bool is_quoted = false;
    for (const char *at = call->texts[0]->data; *at != '\0'; at++) {
        if (*at == '\'' && at[1] != '\'') {
            is_quoted = !is_quoted;
        } else if (is_quoted || !g_ascii_isalpha(*at)) {
            g_string_append_c(out, *at);
            at += *at == '\'';
        } else {
            int width = (int)strspn(at, (char[]){*at, '\0'});
            if (!append_field(out, call->self, &wall, *at, width))
                return call_fail(call, "'%.*s' is not supported in a pattern. Use y, MM, d, H, m, s, SSS, e, D and Z",
                                 width, at);
            at += width - 1;
        }
    }
    return string_of(out->str, out->len);
}

const Method DATE_METHODS[] = {
    {"getTime", "", get_time, .variant = VALUE_LONG},
    {"before", "d", has_order, .variant = -1},
    {"after", "d", has_order, .variant = 1},
    {0},
};

#define MOVES(unit, field)                                                                                             \
    {"plus" unit, "n", plus, .variant = (field)},                                                                      \
    {                                                                                                                  \
        "minus" unit, "n", minus, .variant = (field)                                                                   \
    }
#define PART(name, field)                                                                                              \
    {"with" name, "n", with, .variant = (field)},                                                                      \
    {                                                                                                                  \
        "get" name, "", get_field, .variant = (field)                                                                  \
    }

const Method DATE_TIME_METHODS[] = {
    {"toDate", "", get_time, .variant = VALUE_DATE},
    {"getMillis", "", get_time, .variant = VALUE_LONG},
    {"isBefore", "d", has_order, .variant = -1},
    {"isEqual", "d", has_order, .variant = 0},
    {"isAfter", "d", has_order, .variant = 1},
    {"toString", "s", .run = format},
    {"withMillis", "n", .run = with_millis},
    {"withDate", "nnn", with, .variant = YEAR},
    {"withTime", "nnnn", with, .variant = HOUR_OF_DAY},
    {"withTimeAtStartOfDay", "", with, .variant = HOUR_OF_DAY},
    MOVES("Years", YEAR),
    MOVES("Months", MONTH),
    MOVES("Weeks", WEEK),
    MOVES("Days", DAY),
    MOVES("Hours", HOUR_OF_DAY),
    MOVES("Minutes", MINUTE),
    MOVES("Seconds", SECOND_OF_MINUTE),
    MOVES("Millis", MILLISECOND),
    MOVES("", MILLISECOND),
    PART("Year", YEAR),
    PART("MonthOfYear", MONTH),
    PART("DayOfMonth", DAY),
    PART("DayOfWeek", WEEKDAY),
    PART("DayOfYear", DAY_OF_YEAR),
    PART("HourOfDay", HOUR_OF_DAY),
    PART("MinuteOfHour", MINUTE),
    PART("SecondOfMinute", SECOND_OF_MINUTE),
    PART("MillisOfSecond", MILLISECOND),
    {0},
};
