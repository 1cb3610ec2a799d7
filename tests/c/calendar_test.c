#include "unit.h"

#include "base/error.h"
#include "base/zone.h"
#include "core/calendar.h"

#include <inttypes.h>
#include <math.h>
#include <time.h>

#define HOUR INT64_C(3600000)
#define DAY (24 * HOUR)
#define MOVES_MAX 8

/* Reads moves written as "days 3, at '8:30". A leading quote marks a string. */
static bool resolve(const char *zone, int64_t start, const char *script, int64_t *deadline, GError **error)
{
    g_auto(GStrv) calls = g_strsplit(script, ", ", MOVES_MAX);
    CalendarMove moves[MOVES_MAX];
    size_t count = 0;
    for (; calls[count] != NULL; count++) {
        char *argument = strchr(calls[count], ' ');
        *argument++ = '\0';
        moves[count] = *argument == '\'' ? (CalendarMove){calls[count], 0, argument + 1}
                                         : (CalendarMove){calls[count], g_ascii_strtod(argument, NULL), NULL};
    }
    return calendar_resolve(moves, count, zone_find(zone, NULL), start, deadline, error);
}

static int64_t deadline_of(const char *zone, int64_t start, const char *script)
{
    int64_t deadline = 0;
    g_autoptr(GError) error = NULL;
    if (!resolve(zone, start, script, &deadline, &error))
        fail_msg("%s: %s", script, error->message);
    return deadline;
}

static int64_t instant(const char *text)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, NULL);
    assert_non_null(time);
    return g_date_time_to_unix(time) * 1000 + g_date_time_get_microsecond(time) / 1000;
}

typedef struct {
    const char *zone, *start, *script, *deadline;
} Example;

static void check_examples(const Example *examples)
{
    for (const Example *e = examples; e->zone != NULL; e++) {
        int64_t off = deadline_of(e->zone, instant(e->start), e->script) - instant(e->deadline);
        if (off != 0)
            fail_msg("\"%s\" from %s in %s misses %s by %" PRId64 " ms", e->script, e->start, e->zone, e->deadline,
                     off);
    }
}

#define SUNDAY "2019-01-06T09:00:00Z"

static void durations_add_up(G_GNUC_UNUSED void **state)
{
    check_examples((const Example[]){
        {"UTC", SUNDAY, "", SUNDAY},
        {"UTC", SUNDAY, "seconds 0.25", "2019-01-06T09:00:00.250Z"},
        {"UTC", SUNDAY, "hours 1.5, minutes 1, minutes 2, seconds '5", "2019-01-06T10:33:05Z"},
        {"UTC", SUNDAY, "days 1.4", "2019-01-07T09:00:00Z"},
        {"UTC", SUNDAY, "days 1.5", "2019-01-08T09:00:00Z"},
        {"UTC", SUNDAY, "weeks 0.5", "2019-01-10T09:00:00Z"},
        {"UTC", SUNDAY, "years 0.5, months 1.5", "2019-09-06T09:00:00Z"},
        {"UTC", SUNDAY, "weeks 1, hours -1", "2019-01-13T08:00:00Z"},
        {"UTC", SUNDAY, "days -3", SUNDAY},
        {"UTC", "2019-01-31T09:00:00Z", "months 1", "2019-02-28T09:00:00Z"},
        {"UTC", "2020-02-29T09:00:00Z", "years 1", "2021-02-28T09:00:00Z"},
        {"UTC", SUNDAY, "timestamp 1600000000.5", "2020-09-13T12:26:40.500Z"},
        {"UTC", SUNDAY, "days 9, timestamp 1600000000, days -1", "2020-09-12T12:26:40Z"},
        {"UTC", SUNDAY, "timestamp 0", SUNDAY},
        {"UTC", SUNDAY, "timestamp 253402300799", "9999-12-31T23:59:59Z"},
        {0},
    });
}

static void calendar_methods_apply_in_call_order(G_GNUC_UNUSED void **state)
{
    check_examples((const Example[]){
        {"UTC", SUNDAY, "at '15", "2019-01-06T15:00:00Z"},
        {"UTC", SUNDAY, "at '9", SUNDAY},
        {"UTC", "2019-01-06T09:00:00.001Z", "at '09:00", "2019-01-07T09:00:00Z"},
        {"UTC", SUNDAY, "at '8:5:09", "2019-01-07T08:05:09Z"},
        {"UTC", SUNDAY, "days 2, at '8", "2019-01-08T08:00:00Z"},
        {"UTC", SUNDAY, "sunday 1", SUNDAY},
        {"UTC", SUNDAY, "sunday 2", "2019-01-13T09:00:00Z"},
        {"UTC", SUNDAY, "saturday 3", "2019-01-26T09:00:00Z"},
        {"UTC", SUNDAY, "sunday 1, at '8", "2019-01-13T08:00:00Z"},
        {"UTC", SUNDAY, "at '8, sunday 1", "2019-01-13T08:00:00Z"},
        {"UTC", SUNDAY, "monday 1, days 2", "2019-01-09T09:00:00Z"},
        {"UTC", SUNDAY, "days 2, monday 1", "2019-01-14T09:00:00Z"},
        {"UTC", SUNDAY, "dayOfMonth 6", SUNDAY},
        {"UTC", SUNDAY, "dayOfMonth 5", "2019-02-05T09:00:00Z"},
        {"UTC", SUNDAY, "dayOfMonth 6, at '8", "2019-02-06T08:00:00Z"},
        {"UTC", SUNDAY, "dayOfMonth 1, monday 1, at '8", "2019-02-04T08:00:00Z"},
        {"UTC", SUNDAY, "dayOfMonth 6, sunday 1, at '8", "2019-01-13T08:00:00Z"},
        {"UTC", "2019-02-10T09:00:00Z", "dayOfMonth 31", "2019-02-28T09:00:00Z"},
        {"UTC", "2019-02-28T09:00:00Z", "dayOfMonth 31, at '8", "2019-03-31T08:00:00Z"},
        {"UTC", "2019-01-31T09:00:00Z", "dayOfMonth 30", "2019-02-28T09:00:00Z"},
        {"Pacific/Auckland", "2019-01-06T20:00:00Z", "monday 1", "2019-01-06T20:00:00Z"},
        {"GMT-03:30", SUNDAY, "at '8", "2019-01-06T08:00:00-03:30"},
        {0},
    });
}

static void clocks_change(G_GNUC_UNUSED void **state)
{
    check_examples((const Example[]){
        {"Europe/Paris", "2019-03-30T12:00:00+01", "days 1", "2019-03-31T12:00:00+02"},
        {"Europe/Paris", "2019-03-30T12:00:00+01", "hours 24", "2019-03-31T13:00:00+02"},
        {"Europe/Paris", "2019-03-30T12:00:00+01", "at '2:30", "2019-03-31T03:30:00+02"},
        {"Europe/Paris", "2019-03-31T12:00:00+02", "at '2:30", "2019-04-01T02:30:00+02"},
        {"Europe/Paris", "2019-10-26T12:00:00+02", "at '2:30", "2019-10-27T02:30:00+02"},
        {"Europe/Paris", "2019-10-27T02:45:00+02", "at '2:30", "2019-10-27T02:30:00+01"},
        {"Europe/Paris", "2019-10-27T02:45:00+01", "at '2:30", "2019-10-28T02:30:00+01"},
        {"Europe/Paris", "2019-10-27T02:15:00+02", "hours 1, sunday 1", "2019-10-27T02:15:00+01"},
        {"America/New_York", "2019-11-02T01:30:00-04", "days 1", "2019-11-03T01:30:00-04"},
        {"Australia/Lord_Howe", "2019-10-05T12:00:00+10:30", "at '2:15", "2019-10-06T02:45:00+11"},
        {"America/Sao_Paulo", "2018-11-03T12:00:00-03", "at '0", "2018-11-04T01:00:00-02"},
        {"Pacific/Apia", "2011-12-29T12:00:00-10", "days 1", "2011-12-31T12:00:00+14"},
        {0},
    });
}

static void bad_waits_are_refused_by_name(G_GNUC_UNUSED void **state)
{
    static const char *const REFUSALS[][2] = {
        {"fortnights 1", "fortnights(): a wait has no such method"},
        {"seconds nan", "seconds(): it takes a finite number"},
        {"days inf", "finite"},
        {"hours 'soon", "\"soon\" is not a number"},
        {"hours '", "not a number"},
        {"hours 1e308", "9999"},
        {"days 1e18", "9999"},
        {"weeks -1e9", "9999"},
        {"years 7981", "9999"},
        {"months -1e300", "9999"},
        {"monday 1e300", "9999"},
        {"timestamp 1600000000000", "seconds, not milliseconds"},
        {"monday 0", "from 1"},
        {"monday 1.5", "whole number"},
        {"dayOfMonth 0", "1 to 31"},
        {"dayOfMonth 32", "1 to 31"},
        {"at 8", "takes a string"},
        {"at '", "H[:M[:S]]"},
        {"at '24:00", "not \"24:00\""},
        {"at '8:60", "H[:M[:S]]"},
        {"at '8:", "H[:M[:S]]"},
        {"at '-1", "H[:M[:S]]"},
        {"at '8pm", "H[:M[:S]]"},
        {"at '1:2:3:4", "H[:M[:S]]"},
        {"at '8, monday 1, at '9", "only one at"},
        {"monday 1, friday 1", "only one weekday"},
        {"dayOfMonth 1, dayOfMonth 2", "only one dayOfMonth"},
        {"timestamp 1, timestamp 2", "only one timestamp"},
        {"timestamp 1, at '8", "cannot be combined"},
        {"monday 1, timestamp 1", "cannot be combined"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(REFUSALS); i++) {
        int64_t deadline;
        g_autoptr(GError) error = NULL;
        assert_false(resolve("Europe/Paris", instant(SUNDAY), REFUSALS[i][0], &deadline, &error));
        assert_true(g_error_matches(error, PAWL_ERROR, PAWL_ERROR_INVALID));
        if (strstr(error->message, REFUSALS[i][1]) == NULL)
            fail_msg("%s: %s", REFUSALS[i][0], error->message);
    }
}

static void zone_names_are_checked(G_GNUC_UNUSED void **state)
{
    static const char *const INDIA[] = {"Asia/Kolkata", "Asia/Calcutta", "asia/kolkata", "+05:30", "GMT+05:30"};
    for (size_t i = 0; i < G_N_ELEMENTS(INDIA); i++)
        assert_int_equal(zone_wall_time(zone_find(INDIA[i], NULL), 0), 11 * HOUR / 2);
    assert_int_equal(zone_wall_time(zone_find("Etc/Unknown", NULL), 0), 0);
    assert_ptr_equal(zone_find("Europe/Kiev", NULL), zone_find("Europe/Kiev", NULL));

    static const char *const UNKNOWN[] = {"",          "ABC3",      "Europe",   "Mars/Olympus", "Europe/../UTC",
                                          "localtime", "right/UTC", "zone.tab", "+24:00",       "+01:00\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(UNKNOWN); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(zone_find(UNKNOWN[i], &error));
        assert_true(g_error_matches(error, PAWL_ERROR, PAWL_ERROR_INVALID));
    }
}

/* The C library reads tzdata with code of its own, so it is a second opinion. */
static struct tm libc_wall(const char *zone, int64_t time)
{
    g_setenv("TZ", zone, true);
    tzset();
    time_t seconds = time / 1000;
    struct tm wall;
    localtime_r(&seconds, &wall);
    return wall;
}

static const char *const AWKWARD_ZONES[] = {
    "Europe/Dublin",    "Europe/Paris",      "America/New_York", "America/Nuuk",       "America/Santiago",
    "Antarctica/Troll", "Africa/Casablanca", "Asia/Kathmandu",   "Pacific/Kiritimati", "Australia/Lord_Howe",
};

/* Calls `check` with the same random zones and times on every run: mostly this century, some as late as 9000. */
static void for_random_times(void (*check)(const char *zone, int64_t time, GRand *random))
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7295);
    for (size_t z = 0; z < G_N_ELEMENTS(AWKWARD_ZONES); z++) {
        for (int i = 0; i < 500; i++) {
            double years = g_rand_double_range(random, 30, i % 5 == 0 ? 7000 : 130);
            check(AWKWARD_ZONES[z], (int64_t)(years * 365 * DAY), random);
        }
    }
}

static void check_offset(const char *name, int64_t time, G_GNUC_UNUSED GRand *random)
{
    GTimeZone *zone = zone_find(name, NULL);
    int64_t wall = zone_wall_time(zone, time);
    assert_int_equal(wall - time, libc_wall(name, time).tm_gmtoff * 1000);
    assert_int_equal(zone_instant(zone, wall, time), time);
}

static void offsets_agree_with_the_c_library(G_GNUC_UNUSED void **state)
{
    for_random_times(check_offset);
}

/* From 4:00 to 21:59, which none of these zones skips. */
static int random_hour(GRand *random)
{
    return g_rand_int_range(random, 4, 22);
}

static void check_weekday(const char *zone, int64_t start, GRand *random)
{
    static const char *const NAMES[] = {"sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"};
    int weekday = g_rand_int_range(random, 0, 7);
    int hour = random_hour(random);
    g_autofree char *script = g_strdup_printf("at '%d:20, %s 1", hour, NAMES[weekday]);
    int64_t deadline = deadline_of(zone, start, script);
    struct tm wall = libc_wall(zone, deadline);
    assert_int_equal(wall.tm_wday, weekday);
    assert_int_equal(wall.tm_hour * 3600 + wall.tm_min * 60 + wall.tm_sec, hour * 3600 + 20 * 60);
    assert_in_range(deadline, start, start + 7 * DAY + 2 * HOUR);
}

static void check_day_of_month(const char *zone, int64_t start, GRand *random)
{
    int day = g_rand_int_range(random, 1, 32);
    int hour = random_hour(random);
    g_autofree char *script = g_strdup_printf("dayOfMonth %d, at '%d", day, hour);
    int64_t deadline = deadline_of(zone, start, script);
    struct tm wall = libc_wall(zone, deadline);
    assert_int_equal(wall.tm_mday, MIN(day, g_date_get_days_in_month(wall.tm_mon + 1, wall.tm_year + 1900)));
    assert_int_equal(wall.tm_hour, hour);
    assert_in_range(deadline, start, start + 31 * DAY + 2 * HOUR);
}

static void a_named_day_and_time_is_the_next_such(G_GNUC_UNUSED void **state)
{
    for_random_times(check_weekday);
    for_random_times(check_day_of_month);
}

static void check_any_moves(const char *zone, int64_t start, GRand *random)
{
    static const char *const NAMES[] = {"seconds", "hours",     "days",   "weeks",      "months",
                                        "years",   "timestamp", "friday", "dayOfMonth", "at"};
    static const double NUMBERS[] = {0, 1, -1, 2.5, 31, -2000, 7900, 2.9e6, -62135510400, 253402300799, 1e300, NAN};
    CalendarMove moves[3];
    for (size_t i = 0; i < G_N_ELEMENTS(moves); i++) {
        const char *name = NAMES[g_rand_int_range(random, 0, G_N_ELEMENTS(NAMES))];
        double number = NUMBERS[g_rand_int_range(random, 0, G_N_ELEMENTS(NUMBERS))];
        moves[i] = (CalendarMove){name, number, g_str_equal(name, "at") ? "2:30" : NULL};
    }
    int64_t deadline;
    g_autoptr(GError) error = NULL;
    if (calendar_resolve(moves, G_N_ELEMENTS(moves), zone_find(zone, NULL), start, &deadline, &error))
        assert_in_range(deadline, start, instant("9999-12-31T23:59:59.999Z"));
    else
        assert_true(g_error_matches(error, PAWL_ERROR, PAWL_ERROR_INVALID));
}

static void any_moves_give_a_deadline_in_range_or_an_error(G_GNUC_UNUSED void **state)
{
    for_random_times(check_any_moves);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_add_up),
        cmocka_unit_test(calendar_methods_apply_in_call_order),
        cmocka_unit_test(clocks_change),
        cmocka_unit_test(bad_waits_are_refused_by_name),
        cmocka_unit_test(zone_names_are_checked),
        cmocka_unit_test(offsets_agree_with_the_c_library),
        cmocka_unit_test(a_named_day_and_time_is_the_next_such),
        cmocka_unit_test(any_moves_give_a_deadline_in_range_or_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
