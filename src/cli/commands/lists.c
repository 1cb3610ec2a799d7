/* pawl workflows, events and namespaces. */
#include "cli/commands.h"
#include "cli/output/listing.h"
#include "cli/output/terminal.h"

static char *remark_on_workflow(Fragment workflow)
{
    bool is_paused = member_is_true(workflow, "paused");
    if (!member_is_true(workflow, "bpmn"))
        return g_strdup(is_paused ? "paused as a whole" : "");
    Fragment called = fragment_get(workflow, "called");
    bool is_called = member_integer(called, "open") + member_integer(called, "ended") > 0;
    g_autofree char *calls = is_called ? terminal_fill(", called by others: {open} open, {ended} ended", called) : NULL;
    return g_strconcat("BPMN", is_paused ? ", paused as a whole" : "", calls, NULL);
}

static const TableColumn WORKFLOWS_COLUMNS[] = {
    {"WORKFLOW", "name"},
    {"RUNNING", "counts.running"},
    {"STUCK", "counts.stuck"},
    {"PAUSED", "counts.paused"},
    {"COMPLETED", "counts.completed"},
    {"FAILED", "counts.failed"},
    {"KILLED", "counts.killed"},
    {"CANCELLED", "counts.cancelled"},
    {"AGENTS", "agents"},
    {"", REMARK},
    {0},
};

const CliCommand CLI_WORKFLOWS = {
    .name = "workflows",
    .summary = "Count each workflow's instances by state",
    .options = (const CliOption[]){{WATCH_OPTION}, {LIMIT_OPTION}, {CURSOR_OPTION}, {0}},
    .run = listing_print,
    .data = &(const CliListing){"/v1/workflows", {"workflows", WORKFLOWS_COLUMNS, remark_on_workflow}},
};

static const CliOption EVENTS_OPTIONS[] = {
    {"state", CLI_TEXT, "STATE", "held or undeliverable (default both)", "state"},
    {LIMIT_OPTION},
    {CURSOR_OPTION},
    {0},
};

static const TableColumn EVENTS_COLUMNS[] = {
    {"RECEIVED", "receivedAt"},
    {"STATE", "state"},
    {"EVENT", "name"},
    {"WORKFLOW", "workflow"},
    {"KEY", "key"},
    {"DETAILS", REMARK},
    {0},
};

const CliCommand CLI_EVENTS = {
    .name = "events",
    .summary = "List events that are held or undeliverable",
    .options = EVENTS_OPTIONS,
    .run = listing_print,
    .data = &(const CliListing){"/v1/events", {"events", EVENTS_COLUMNS, NULL}},
};

static const TableColumn NAMESPACES_COLUMNS[] = {{"NAMESPACE", "name"}, {0}};

const CliCommand CLI_NAMESPACES = {
    .name = "namespaces",
    .summary = "List the namespaces",
    .options = (const CliOption[]){{LIMIT_OPTION}, {CURSOR_OPTION}, {0}},
    .run = listing_print,
    .data = &(const CliListing){"/v1/namespaces", {"namespaces", NAMESPACES_COLUMNS, NULL}},
};
