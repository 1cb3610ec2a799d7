/* The commands that print one of the API's lists. */
#include "cli/commands.h"
#include "cli/pages.h"
#include "cli/terminal.h"

#define DEFAULT_LIMIT 100

#define LIMIT_OPTION                                                                                                   \
    "limit", CLI_COUNT, "N", "At most this many (default " G_STRINGIFY(DEFAULT_LIMIT) "; 0 for all)", NULL
#define CURSOR_OPTION "cursor", CLI_TEXT, "CURSOR", "Go on from the \"next\" that --json printed", NULL

typedef struct {
    const char *path;
    const char *plural;
    const TableColumn *columns;
} Listing;

static bool print_listing(const Invocation *invocation, GError **error)
{
    const Listing *listing = invocation->command->data;
    g_autofree char *target = invocation_query(invocation, listing->path);
    g_auto(Pages) pages = {target, invocation_count(invocation, "limit", DEFAULT_LIMIT),
                           g_strdup(invocation_value(invocation, "cursor"))};
    if (!invocation->json)
        return pages_print_table(&pages, invocation->remote, listing->columns, listing->plural, error);
    g_autoptr(GString) list = g_string_new("{}");
    if (!pages_add_to_object(&pages, invocation->remote, list, "items", error))
        return false;
    if (pages.cursor != NULL)
        body_add_text(list, "next", pages.cursor);
    else
        body_add_json(list, "next", "null");
    terminal_print_json((Fragment){list->str, list->len});
    return true;
}

static const CliOption LIST_OPTIONS[] = {
    {"workflow", CLI_TEXT, "NAME", "Only of this workflow", "workflow"},
    {"version", CLI_TEXT, "NAME", "Only of this version", "version"},
    {"state", CLI_TEXT, "STATE", "running, stuck, paused, completed, failed or killed", "state"},
    {"key", CLI_TEXT, "KEY", "Only with this key", "key"},
    {"kind", CLI_TEXT, "KIND", "workflow (default), or task for tasks that run on their own", "kind"},
    {LIMIT_OPTION},
    {CURSOR_OPTION},
    {0},
};

static const TableColumn LIST_COLUMNS[] = {
    {"ID", "id"}, {"WORKFLOW", "workflow"}, {"KEY", "key"}, {"STATE", "state"}, {"STARTED", "startedAt"}, {0},
};

const CliCommand CLI_LIST = {
    .name = "list",
    .summary = "List instances, newest first",
    .options = LIST_OPTIONS,
    .run = print_listing,
    .data = &(const Listing){"/v1/instances", "instances", LIST_COLUMNS},
};

static const CliOption INCIDENTS_OPTIONS[] = {
    {"workflow", CLI_TEXT, "NAME", "Only of this workflow", "workflow"},
    {"kind", CLI_TEXT, "KIND", "Only of this kind, such as TaskFailed", "kind"},
    {LIMIT_OPTION},
    {CURSOR_OPTION},
    {0},
};

static const TableColumn INCIDENTS_COLUMNS[] = {
    {"GROUP", "group"},     {"COUNT", "count"},
    {"KIND", "kind"},       {"WORKFLOW", "workflow"},
    {"STEP", "name"},       {"LATEST INSTANCE", "instance"},
    {"MESSAGE", "message"}, {0},
};

const CliCommand CLI_INCIDENTS = {
    .name = "incidents",
    .summary = "List what is stuck, grouped by cause",
    .options = INCIDENTS_OPTIONS,
    .run = print_listing,
    .data = &(const Listing){"/v1/incidents", "incidents", INCIDENTS_COLUMNS},
};

static const TableColumn WORKFLOWS_COLUMNS[] = {
    {"WORKFLOW", "name"},
    {"RUNNING", "counts.running"},
    {"STUCK", "counts.stuck"},
    {"PAUSED", "counts.paused"},
    {"COMPLETED", "counts.completed"},
    {"FAILED", "counts.failed"},
    {"KILLED", "counts.killed"},
    {0},
};

const CliCommand CLI_WORKFLOWS = {
    .name = "workflows",
    .summary = "Count each workflow's instances by state",
    .options = (const CliOption[]){{LIMIT_OPTION}, {CURSOR_OPTION}, {0}},
    .run = print_listing,
    .data = &(const Listing){"/v1/workflows", "workflows", WORKFLOWS_COLUMNS},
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
    {"DETAILS", OTHER_MEMBERS},
    {0},
};

const CliCommand CLI_EVENTS = {
    .name = "events",
    .summary = "List events that are held or undeliverable",
    .options = EVENTS_OPTIONS,
    .run = print_listing,
    .data = &(const Listing){"/v1/events", "events", EVENTS_COLUMNS},
};
