#include "plan.h"

#include <glib.h>

const char *const SERIES_NAMES[SERIES_COUNT] = {"seeds", "sqlite", "cluster", "tables", "disk"};
const char *const FAULT_NAMES[FAULTS] = {"none",  "lost",        "applied", "partly", "late",
                                         "crash", "crash-after", "tear",    "kill"};

PlanName plan_name(const Plan *plan)
{
    PlanName name;
    if (plan->series == SERIES_NONE)
        g_snprintf(name.text, sizeof name.text, "%u", plan->seed);
    else
        g_snprintf(name.text, sizeof name.text, "%s:%u:%s", SERIES_NAMES[plan->series], plan->call,
                   FAULT_NAMES[plan->fault]);
    return name;
}

static int find_name(const char *const *names, int count, const char *name)
{
    while (count-- > 0 && !g_str_equal(names[count], name))
        continue;
    return count;
}

bool plan_parse(const char *name, Plan *plan)
{
    g_auto(GStrv) parts = g_strsplit(name, ":", 0);
    guint count = g_strv_length(parts);
    guint64 number;
    if ((count != 1 && count != 3) || !g_ascii_string_to_unsigned(parts[count / 2], 10, 0, UINT32_MAX, &number, NULL))
        return false;
    if (count == 1) {
        *plan = (Plan){.seed = (uint32_t)number};
        return true;
    }
    int series = find_name(SERIES_NAMES, SERIES_COUNT, parts[0]);
    int fault = find_name(FAULT_NAMES, FAULTS, parts[2]);
    *plan = (Plan){.series = series, .call = (uint32_t)number, .fault = fault};
    return series > SERIES_NONE && fault >= 0;
}
