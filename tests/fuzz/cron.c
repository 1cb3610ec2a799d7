/* Cron lines, and all else that names a time. An input's first line is a zone. */
#include "target.h"

#include "base/limits.h"
#include "base/times.h"
#include "base/zone.h"
#include "bpmn/value/forms.h"
#include "core/calendar.h"
#include "core/cron.h"
#include "core/recurrence.h"

#define TIMES_FOLLOWED 3
#define MOVES_MAX 8

/* NULL if the input is no text, or has no such zone. Otherwise the caller owns `*rest`. */
static GTimeZone *take_zone(Text *input, Text **rest)
{
    if (!is_plain_text(input))
        return NULL;
    *rest = text_ref(input);
    g_autoptr(Text) name = take_until(rest, '\n');
    GError *error = NULL;
    GTimeZone *zone = zone_find(name->size == 0 ? "Europe/Berlin" : name->data, &error);
    check_outcome(zone != NULL, &error);
    return zone;
}

static void run_line(Text *input)
{
    g_autoptr(Text) line = NULL;
    GTimeZone *zone = take_zone(input, &line);
    for (CronDialect dialect = CRON_STANDARD; zone != NULL && dialect <= CRON_SPRING; dialect++) {
        Cron cron;
        GError *error = NULL;
        if (!check_outcome(cron_parse(line->data, dialect, &cron, &error), &error))
            continue;
        for (int64_t i = 0, time = NOW; i < TIMES_FOLLOWED && time != 0; i++) {
            int64_t next = cron_next(&cron, zone, time);
            g_assert(next == 0 || (next > time && cron_next(&cron, zone, next - 1) == next));
            time = next;
        }
    }
}

static void run_timer(Text *input)
{
    g_autoptr(Text) text = NULL;
    GTimeZone *zone = take_zone(input, &text);
    for (TimerKind kind = TIMER_DATE; zone != NULL && kind <= TIMER_CYCLE; kind++) {
        g_autoptr(Text) cycle = NULL;
        int64_t due = 0;
        GError *error = NULL;
        if (!check_outcome(timer_first(kind, text->data, zone, NOW, &due, &cycle, &error), &error))
            continue;
        g_assert(kind == TIMER_CYCLE ? due >= 0 : due > 0 && cycle == NULL);
        for (int i = 0; i < TIMES_FOLLOWED && cycle != NULL && due != 0; i++) {
            int64_t next = timer_next(cycle, zone, due);
            g_assert(next == 0 || next > due);
            due = next;
        }
    }
    for (int64_t left = -1; zone != NULL && left < TIMES_FOLLOWED; left++) {
        int64_t attempts = 0;
        int64_t pause = 0;
        GError *error = NULL;
        if (check_outcome(retry_cycle_read(text->data, left, zone, NOW, &attempts, &pause, &error), &error))
            g_assert(attempts >= 0 && pause >= 0);
    }
}

/* Each line is a method, a space and its argument. A string begins with a quote. */
static void run_wait(Text *input)
{
    g_autoptr(Text) text = NULL;
    GTimeZone *zone = take_zone(input, &text);
    if (zone == NULL)
        return;
    g_auto(GStrv) lines = g_strsplit(text->data, "\n", MOVES_MAX);
    CalendarMove moves[MOVES_MAX];
    size_t count = 0;
    for (; lines[count] != NULL; count++) {
        char *argument = strchrnul(lines[count], ' ');
        if (*argument != '\0')
            *argument++ = '\0';
        moves[count] =
            (CalendarMove){lines[count], g_ascii_strtod(argument, NULL), *argument == '"' ? argument + 1 : NULL};
    }
    int64_t deadline = 0;
    GError *error = NULL;
    if (check_outcome(calendar_resolve(moves, count, zone, NOW, &deadline, &error), &error))
        g_assert(deadline >= NOW);
}

static void run_time(Text *text)
{
    int64_t time = 0;
    int64_t again = 0;
    if (time_parse(text->data, &time))
        g_assert(time_parse(time_format(time).text, &again) && again == time);
    if (date_parse(text->data, &time))
        g_assert(date_parse(date_format(time).text, &again) && again == CLAMP(time, TIME_MIN, TIME_MAX));
}

const FuzzTarget cron_target = {
    "cron", (const Parser[]){{'c', run_line}, {'r', run_timer}, {'w', run_wait}, {'t', run_time}, {0}}, NULL};
