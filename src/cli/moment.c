#include "cli/moment.h"

#include "cli/failure.h"

#include <string.h>

static const char UNITS[] = "smhdw";
static const int64_t UNIT_SECONDS[] = {1, 60, 3600, 86400, 604800};

/* NULL if it lies past the year 9999. */
static GDateTime *add_span(GDateTime *start, const char *span)
{
    GDateTime *moment = g_date_time_ref(start);
    for (char *unit; moment != NULL && *span != '\0'; span = unit + 1) {
        int64_t count = g_ascii_strtoll(span, &unit, 10);
        g_autoptr(GDateTime) earlier = moment;
        moment = g_date_time_add(earlier, count * UNIT_SECONDS[strchr(UNITS, *unit) - UNITS] * G_USEC_PER_SEC);
    }
    return moment;
}

static GDateTime *parse(const char *text)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    if (g_str_equal(text, "now"))
        return g_steal_pointer(&now);
    /* Seven digits of weeks still fit in 63 bits of microseconds. */
    if (g_regex_match_simple("^([0-9]{1,7}[smhdw])+\\z", text, 0, 0))
        return add_span(now, text);
    g_autoptr(GTimeZone) local = g_time_zone_new_local();
    g_autoptr(GDateTime) written = g_date_time_new_from_iso8601(text, local);
    return written != NULL ? g_date_time_to_utc(written) : NULL;
}

char *moment_read(const char *text, GError **error)
{
    g_autoptr(GDateTime) moment = parse(text);
    if (moment == NULL) {
        usage_failure(error, "\"%s\" is not " MOMENT_FORMS, text);
        return NULL;
    }
    g_autofree char *rest = g_date_time_format(moment, "%m-%dT%H:%M:%S");
    return g_strdup_printf("%04d-%s.%03dZ", g_date_time_get_year(moment), rest,
                           g_date_time_get_microsecond(moment) / 1000);
}
