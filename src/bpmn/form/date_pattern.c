#include "bpmn/form/date_pattern.h"

#include "base/limits.h"
#include "base/zone.h"

#include <string.h>
#include <time.h>

/* A run of one letter, or else one character that stands for itself. */
typedef struct {
    const char *at;
    bool is_quoted;
    char character;
    int width; /* 0 for one that stands for itself. */
} Part;

typedef struct {
    struct tm parts;
    int milliseconds;
    bool has_offset;
    bool is_afternoon;
} Moment;

static bool next_part(Part *part)
{
    for (; part->at[0] == '\'' && part->at[1] != '\''; part->at++)
        part->is_quoted = !part->is_quoted;
    part->character = *part->at;
    if (part->character == '\0')
        return false;
    bool is_letter = !part->is_quoted && g_ascii_isalpha(part->character);
    part->width = is_letter ? (int)strspn(part->at, (char[]){part->character, '\0'}) : 0;
    part->at += is_letter ? part->width : part->character == '\'' ? 2 : 1;
    return true;
}

/* The same for strptime and strftime, or NULL. */
static const char *conversion_of(const Part *part)
{
    static const char *const CONVERSIONS[] = {"d%d", "H%H", "h%I", "m%M", "s%S", "a%p", "Z%z", "X%z"};
    if (part->character == 'y')
        return part->width == 2 ? "%y" : "%Y";
    if (part->character == 'M')
        return part->width <= 2 ? "%m" : part->width == 3 ? "%b" : "%B";
    if (part->character == 'E')
        return part->width <= 3 ? "%a" : "%A";
    for (size_t i = 0; i < G_N_ELEMENTS(CONVERSIONS); i++)
        if (CONVERSIONS[i][0] == part->character)
            return CONVERSIONS[i] + 1;
    return NULL;
}

/* Gives the rest of the text, or NULL. */
static const char *read_part(const Part *part, const char *text, Moment *moment)
{
    if (part->width == 0)
        return *text == part->character ? text + 1 : NULL;
    if (part->character == 'S') {
        int digits = 0;
        for (; digits < 3 && g_ascii_isdigit(text[digits]); digits++)
            moment->milliseconds = moment->milliseconds % 1000 * 10 + g_ascii_digit_value(text[digits]);
        return digits == 0 ? NULL : text + digits;
    }
    moment->has_offset |= part->character == 'Z' || part->character == 'X';
    moment->is_afternoon |= part->character == 'a' && g_ascii_toupper(*text) == 'P';
    return conversion_of(part) == NULL ? NULL : strptime(text, conversion_of(part), &moment->parts);
}

bool date_pattern_read(const char *pattern, const char *text, int64_t *time)
{
    Moment moment = {.parts = {.tm_year = 70, .tm_mday = 1}};
    for (Part part = {.at = pattern}; text != NULL && next_part(&part);)
        text = read_part(&part, text, &moment);
    struct tm *parts = &moment.parts;
    if (text == NULL || *text != '\0' || parts->tm_year <= -1900 ||
        !g_date_valid_dmy((GDateDay)parts->tm_mday, (GDateMonth)(parts->tm_mon + 1),
                          (GDateYear)(parts->tm_year + 1900)))
        return false;
    parts->tm_hour += moment.is_afternoon && parts->tm_hour < 12 ? 12 : 0;
    int64_t offset = parts->tm_gmtoff * SECOND;
    int64_t wall = timegm(parts) * SECOND + moment.milliseconds;
    *time = moment.has_offset ? wall - offset : zone_instant(zone_local(), wall, INT64_MIN);
    return true;
}

static bool write_part(const Part *part, GDateTime *moment, GString *out)
{
    const char *conversion = part->character == 'X' && part->width > 2 ? "%:z" : conversion_of(part);
    if (part->width == 0) {
        g_string_append_c(out, part->character);
    } else if (part->character == 'S') {
        g_string_append_printf(out, "%03d", g_date_time_get_microsecond(moment) / 1000);
    } else if (conversion != NULL) {
        g_autofree char *text = g_date_time_format(moment, conversion);
        g_string_append(out, text + (part->width == 1 && text[0] == '0'));
    }
    return part->width == 0 || part->character == 'S' || conversion != NULL;
}

Text *date_pattern_write(const char *pattern, int64_t time)
{
    g_autoptr(GDateTime) epoch = g_date_time_new_from_unix_utc(0);
    g_autoptr(GDateTime) utc = g_date_time_add(epoch, CLAMP(time, TIME_MIN, TIME_MAX) * 1000);
    g_autoptr(GDateTime) local = g_date_time_to_timezone(utc, zone_local());
    g_autoptr(GString) out = g_string_new(NULL);
    for (Part part = {.at = pattern}; next_part(&part);)
        if (!write_part(&part, local != NULL ? local : utc, out))
            return NULL;
    return text_new(out->str, out->len);
}
