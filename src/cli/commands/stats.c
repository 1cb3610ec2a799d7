/* pawl stats: a table has the totals of a range, and --json also its spans. */
#include "cli/client/pages.h"
#include "cli/commands.h"
#include "cli/output/view.h"

static GString *fetch_stats(const Invocation *invocation, GError **error)
{
    g_autofree char *query = invocation_query(invocation, "/v1/stats");
    g_autoptr(GString) target = g_string_new(query);
    if (invocation_value(invocation, "by") == NULL)
        query_add(target, "by", "workflow");
    Fragment stats;
    return remote_get(invocation->remote, target->str, &stats, error) ? body_from(stats) : NULL;
}

static const TableColumn COLUMNS[] = {
    {"WORKFLOW", "workflow"},
    {"VERSION", "version"},
    {"STARTED", "total.started"},
    {"COMPLETED", "total.completed"},
    {"FAILED", "total.failed"},
    {"KILLED", "total.killed"},
    {"CANCELLED", "total.cancelled"},
    {"INCIDENTS", "total.incidents"},
    {"P50 SECONDS", "total.p50"},
    {"P95 SECONDS", "total.p95"},
    {0},
};

static void present_stats(const Invocation *invocation G_GNUC_UNUSED, Fragment stats)
{
    static const TableLayout LAYOUT = {"activity in this range", COLUMNS, NULL};
    g_autoptr(Table) table = table_new(&LAYOUT);
    table_add_all(table, fragment_get(stats, "series"));
    table_print_list(table, false);
}

static GString *fetch_steps(const Invocation *invocation, GError **error)
{
    g_autofree char *target = invocation_query(invocation, "/v1/stats/steps");
    g_auto(Pages) pages = {.target = target};
    g_autoptr(GString) steps = g_string_new("{}");
    return pages_add_to_object(&pages, invocation->remote, steps, "items", error) ? g_steal_pointer(&steps) : NULL;
}

static void present_steps(const Invocation *invocation G_GNUC_UNUSED, Fragment steps)
{
    static const TableColumn STEP_COLUMNS[] = {
        {"STEP", "step"},
        {"KIND", "kind"},
        {"COUNT", "count"},
        {"P50 SECONDS", "p50"},
        {"P95 SECONDS", "p95"},
        {"TOTAL SECONDS", "total"},
        {0},
    };
    static const TableLayout LAYOUT = {"steps in this range", STEP_COLUMNS, NULL};
    g_autoptr(Table) table = table_new(&LAYOUT);
    table_add_all(table, fragment_get(steps, "items"));
    table_print_list(table, false);
}

static bool print_stats(const Invocation *invocation, GError **error)
{
    if (invocation_value(invocation, "steps") == NULL)
        return view_run(&(View){fetch_stats, present_stats}, invocation, error);
    return invocation_require(invocation, "workflow", error) &&
           view_run(&(View){fetch_steps, present_steps}, invocation, error);
}

static const CliOption OPTIONS[] = {
    {"workflow", CLI_TEXT, "NAME", "Only of this workflow", "workflow"},
    {"range", CLI_TEXT, "RANGE", "The last 15m, 1h (default), 24h, 7d or 30d", "range"},
    {"by", CLI_TEXT, "WHAT", "One row for each workflow (default) or version, or none for one row in all", "by"},
    {"steps", CLI_FLAG, NULL, "One row for each step of the workflow, with the most time first", NULL},
    {"version", CLI_TEXT, "VERSION", "With --steps, only of this version", "version"},
    {WATCH_OPTION},
    {0},
};

const CliCommand CLI_STATS = {
    .name = "stats",
    .summary = "Count recent starts, ends and incidents, and how long instances took",
    .options = OPTIONS,
    .run = print_stats,
};
