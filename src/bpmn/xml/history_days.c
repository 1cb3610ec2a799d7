#include "bpmn/xml/history_days.h"

#include <string.h>

int64_t history_days_parse(const char *text, GError **error)
{
    if (text == NULL)
        return -1;
    bool is_period = text[0] == 'P' && g_str_has_suffix(text, "D");
    g_autofree char *digits = is_period ? g_strndup(text + 1, strlen(text) - 2) : g_strdup(text);
    gint64 days = -1;
    if (!g_ascii_string_to_signed(digits, 10, 0, INT32_MAX, &days, NULL))
        fail(error, PAWL_ERROR_BAD_MODEL, "Cannot parse historyTimeToLive '%s'. Give the days, as 30 or P30D", text);
    return days;
}
