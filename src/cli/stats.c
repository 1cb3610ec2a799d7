/* pawl stats: a table has the totals of a range, and --json also its spans. */
#include "cli/commands.h"
#include "cli/table.h"
#include "cli/view.h"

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
    {"WORKFLOW", "workflow"},         {"VERSION", "version"},
    {"STARTED", "total.started"},     {"COMPLETED", "total.completed"},
    {"FAILED", "total.failed"},       {"KILLED", "total.killed"},
    {"INCIDENTS", "total.incidents"}, {"P50 SECONDS", "total.p50"},
    {"P95 SECONDS", "total.p95"},     {0},
};

static void present_stats(const Invocation *invocation G_GNUC_UNUSED, Fragment stats)
{
    static const TableLayout LAYOUT = {"activity in this range", COLUMNS, NULL};
    g_autoptr(Table) table = table_new(&LAYOUT);
    table_add_all(table, fragment_get(stats, "series"));
    table_print_list(table, false);
}

static bool print_stats(const Invocation *invocation, GError **error)
{
    return view_run(&(View){fetch_stats, present_stats}, invocation, error);
}

static const CliOption OPTIONS[] = {
    {"workflow", CLI_TEXT, "NAME", "Only of this workflow", "workflow"},
    {"range", CLI_TEXT, "RANGE", "The last 15m, 1h (default), 24h, 7d or 30d", "range"},
    {"by", CLI_TEXT, "WHAT", "One row for each workflow (default) or version, or none for one row in all", "by"},
    {WATCH_OPTION},
    {0},
};

const CliCommand CLI_STATS = {
    .name = "stats",
    .summary = "Count recent starts, ends and incidents, and how long instances took",
    .options = OPTIONS,
    .run = print_stats,
};
