/* Dates, times and durations as text. */
#include "bpmn/feel/temporal.h"

#include <string.h>

#define TEMPORAL_TEXT_MAX 128

static bool take(const char **at, char expected)
{
    bool there = **at == expected;
    *at += there;
    return there;
}

static bool take_digits(const char **at, int count, int *number)
{
    *number = 0;
    for (int i = 0; i < count; i++) {
        if (!g_ascii_isdigit((*at)[i]))
            return false;
        *number = *number * 10 + ((*at)[i] - '0');
    }
    *at += count;
    return true;
}

bool temporal_parse_offset(const char *text, int *offset)
{
    int hours = 0;
    int minutes = 0;
    int sign = *text == '-' ? -1 : 1;
    bool read = take(&text, 'Z') || ((take(&text, '+') || take(&text, '-')) && take_digits(&text, 2, &hours) &&
                                     take(&text, ':') && take_digits(&text, 2, &minutes));
    *offset = sign * (hours * 3600 + minutes * 60);
    return read && *text == '\0' && hours <= 18 && minutes < 60;
}

static Datum parse_time(FeelRun *run, const char *at)
{
    int hour = 0;
    int minute = 0;
    int second = 0;
    if (!take_digits(&at, 2, &hour) || !take(&at, ':') || !take_digits(&at, 2, &minute) ||
        (take(&at, ':') && !take_digits(&at, 2, &second)))
        return NO_DATUM;
    int64_t microseconds = second * G_TIME_SPAN_SECOND;
    if (take(&at, '.'))
        for (int64_t unit = G_TIME_SPAN_SECOND / 10; g_ascii_isdigit(*at); at++, unit /= 10)
            microseconds += (*at - '0') * unit;
    Datum time = temporal_time(hour, minute, microseconds);
    if (*at == '\0' || time.kind == DATUM_NULL)
        return time;
    if (take(&at, '@'))
        return temporal_in_zone(run, time, at);
    time.moment.zoned = true;
    return temporal_parse_offset(at, &time.moment.offset) ? time : NO_DATUM;
}

/* Adds a part such as "12H", if that is next. */
static bool take_part(const char **at, char letter, int64_t unit, Decimal *sum)
{
    size_t size = strspn(*at, letter == 'S' ? "0123456789." : "0123456789");
    Decimal amount;
    if ((*at)[size] != letter || !decimal_parse(*at, size, &amount))
        return false;
    *sum = decimal_add(*sum, decimal_multiply(amount, decimal_whole(unit)));
    *at += size + 1;
    return true;
}

static Datum parse_duration(const char *at)
{
    bool negative = take(&at, '-');
    if (!take(&at, 'P'))
        return NO_DATUM;
    Decimal sum = {0};
    int parts = take_part(&at, 'Y', 12, &sum);
    parts += take_part(&at, 'M', 1, &sum);
    DatumKind kind = parts > 0 ? DATUM_MONTHS : DATUM_DAYS;
    if (kind == DATUM_DAYS) {
        parts = take_part(&at, 'D', G_TIME_SPAN_DAY, &sum);
        if (take(&at, 'T')) {
            parts = take_part(&at, 'H', G_TIME_SPAN_HOUR, &sum);
            parts += take_part(&at, 'M', G_TIME_SPAN_MINUTE, &sum);
            parts += take_part(&at, 'S', G_TIME_SPAN_SECOND, &sum);
        }
    }
    return parts == 0 || *at != '\0' ? NO_DATUM : temporal_duration(kind, negative ? decimal_negate(sum) : sum);
}

Datum temporal_parse(FeelRun *run, const Text *text)
{
    const char *at = text->data;
    int year = 0;
    int month = 0;
    int day = 0;
    if (text->size > TEMPORAL_TEXT_MAX || strlen(at) != text->size)
        return NO_DATUM;
    if (*at == 'P' || *at == '-')
        return parse_duration(at);
    if (take(&at, 'T') || !take_digits(&at, 4, &year))
        return parse_time(run, at);
    if (!take(&at, '-') || !take_digits(&at, 2, &month) || !take(&at, '-') || !take_digits(&at, 2, &day))
        return NO_DATUM;
    Datum date = temporal_date(year, month, day);
    if (*at == '\0')
        return date;
    return take(&at, 'T') ? temporal_combine(date, parse_time(run, at)) : NO_DATUM;
}

static void write_fraction(GString *out, int64_t microseconds)
{
    if (microseconds % G_TIME_SPAN_SECOND == 0)
        return;
    g_string_append_printf(out, ".%06d", (int)(microseconds % G_TIME_SPAN_SECOND));
    while (out->str[out->len - 1] == '0')
        g_string_truncate(out, out->len - 1);
}

static void write_time(GString *out, Moment time)
{
    int seconds = time.wall / G_TIME_SPAN_SECOND;
    int offset = ABS(time.offset) / 60;
    g_string_append_printf(out, "%02d:%02d:%02d", seconds / 3600, seconds / 60 % 60, seconds % 60);
    write_fraction(out, time.wall);
    if (time.zone != NULL)
        g_string_append_printf(out, "@%s", time.zone_name->data);
    else if (offset != 0)
        g_string_append_printf(out, "%c%02d:%02d", time.offset < 0 ? '-' : '+', offset / 60, offset % 60);
    else if (time.zoned)
        g_string_append_c(out, 'Z');
}

static void write_part(GString *out, int64_t amount, char letter)
{
    if (amount != 0)
        g_string_append_printf(out, "%" PRId64 "%c", amount, letter);
}

static void write_duration(GString *out, Datum duration)
{
    int64_t span = ABS(duration.span);
    g_string_append(out, duration.span < 0 ? "-P" : "P");
    if (span == 0) {
        g_string_append(out, duration.kind == DATUM_MONTHS ? "0Y" : "0D");
    } else if (duration.kind == DATUM_MONTHS) {
        write_part(out, span / 12, 'Y');
        write_part(out, span % 12, 'M');
    } else {
        write_part(out, span / G_TIME_SPAN_DAY, 'D');
        g_string_append(out, span % G_TIME_SPAN_DAY != 0 ? "T" : "");
        write_part(out, span % G_TIME_SPAN_DAY / G_TIME_SPAN_HOUR, 'H');
        write_part(out, span % G_TIME_SPAN_HOUR / G_TIME_SPAN_MINUTE, 'M');
        if (span % G_TIME_SPAN_MINUTE != 0) {
            g_string_append_printf(out, "%d", (int)(span % G_TIME_SPAN_MINUTE / G_TIME_SPAN_SECOND));
            write_fraction(out, span);
            g_string_append_c(out, 'S');
        }
    }
}

char *temporal_format(Datum datum)
{
    GString *out = g_string_new(NULL);
    if (temporal_is_duration(datum))
        write_duration(out, datum);
    if (datum.kind == DATUM_DATE || datum.kind == DATUM_DATE_TIME) {
        GDate day = temporal_day_of(datum);
        g_string_append_printf(out, "%04d-%02d-%02d%s", g_date_get_year(&day), g_date_get_month(&day),
                               g_date_get_day(&day), datum.kind == DATUM_DATE ? "" : "T");
    }
    if (datum.kind == DATUM_TIME || datum.kind == DATUM_DATE_TIME)
        write_time(out, temporal_time_of(datum).moment);
    return g_string_free(out, false);
}
