/* pawl incidents: the groups, or one of them in full. */
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/output/facts.h"
#include "cli/output/listing.h"

#include <stdio.h>

static const TableColumn GROUP_COLUMNS[] = {
    {"GROUP", "group"},       {"COUNT", "count"},     {"KIND", "kind"},
    {"WORKFLOW", "workflow"}, {"VERSION", "version"}, {"STEP", "name"},
    {"LAST", "lastAt"},       {"MESSAGE", "message"}, {0},
};

static const TableColumn INSTANCE_COLUMNS[] = {
    {"INSTANCE", "id"}, {"KEY", "key"}, {"STATE", "state"}, {"STARTED", "startedAt"}, {0},
};

static GString *fetch_group(const Invocation *invocation, GError **error)
{
    g_autofree char *target = invocation_query(invocation, "/v1/incidents");
    Fragment page;
    if (!remote_get(invocation->remote, target, &page, error))
        return NULL;
    if (!member_exists(page, "items.0")) {
        command_failure(error, "no incident is in the group %s now", invocation_value(invocation, "group"));
        return NULL;
    }
    g_autoptr(GString) group = body_from(fragment_get(page, "items.0"));
    if (!listing_add_to_object(invocation, "/v1/incidents/instances", group, "instances", error))
        return NULL;
    return g_steal_pointer(&group);
}

static void present_group(const Invocation *invocation G_GNUC_UNUSED, Fragment group)
{
    facts_print_incident(group);
    putchar('\n');
    listing_present(&(TableLayout){"instances", INSTANCE_COLUMNS, NULL}, group, "instances");
}

static bool print_incidents(const Invocation *invocation, GError **error)
{
    if (invocation_value(invocation, "group") == NULL)
        return listing_print(invocation, error);
    return view_run(&(View){fetch_group, present_group}, invocation, error);
}

static const CliOption OPTIONS[] = {
    {"workflow", CLI_TEXT, "NAME", "Only of this workflow", "workflow"},
    {"kind", CLI_TEXT, "KIND", "Only of this kind, such as TaskFailed", "kind"},
    {"group", CLI_TEXT, "GROUP", "This group in full, with its stack and its instances", "group"},
    {WATCH_OPTION},
    {LIMIT_OPTION},
    {CURSOR_OPTION},
    {0},
};

const CliCommand CLI_INCIDENTS = {
    .name = "incidents",
    .summary = "List what is stuck, grouped by cause",
    .options = OPTIONS,
    .run = print_incidents,
    .data = &(const CliListing){"/v1/incidents", {"incidents", GROUP_COLUMNS, NULL}},
};
