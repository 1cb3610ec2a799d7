/* pawl queues and dependencies: what waits, and why. */
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/output/listing.h"
#include "cli/output/reasons.h"
#include "cli/output/terminal.h"

static char *remark_on_queue(Fragment queue)
{
    if (member_exists(queue, "why"))
        return reason_in_words(fragment_get(queue, "why"));
    return g_strdup(member_is_true(queue, "served") ? "" : "Nothing waits, and no agent serves it");
}

static const TableColumn QUEUE_COLUMNS[] = {
    {"TYPE", "type"},       {"NAME", "name"},       {"VERSION", "version"},
    {"QUEUE", "queue"},     {"WAITING", "waiting"}, {"HELD", "held"},
    {"OLDEST", "oldestAt"}, {"RUNNING", "running"}, {"STARTS/S", "startsPerSecond"},
    {"WHY", REMARK},        {"LIMITS", "limits"},   {0},
};

static const TableColumn KEY_COLUMNS[] = {
    {"KEYS", "keys"}, {"QUEUE", "queue"}, {"HELD", "held"}, {"FIRST SINCE", "firstAt"}, {"WHY", REMARK}, {0},
};

static const TableColumn WAITING_COLUMNS[] = {
    {"INSTANCE", "instance"}, {"STEP", "step"},   {"QUEUE", "queue"}, {"PRIORITY", "priority"},
    {"KEYS", "keys"},         {"SINCE", "since"}, {"WHY", REMARK},    {0},
};

static const CliListing *choose_listing(const Invocation *invocation)
{
    static const CliListing QUEUES = {"/v1/queues", {"waiting work", QUEUE_COLUMNS, remark_on_queue}};
    static const CliListing KEYS = {"/v1/queues/keys", {"keys in line", KEY_COLUMNS, remark_on_queue}};
    static const CliListing WAITING = {"/v1/queues/waiting", {"waiting work", WAITING_COLUMNS, remark_on_queue}};
    return invocation_value(invocation, "keys") != NULL      ? &KEYS
           : invocation_value(invocation, "waiting") != NULL ? &WAITING
                                                             : &QUEUES;
}

static bool print_queues(const Invocation *invocation, GError **error)
{
    bool has_keys = invocation_value(invocation, "keys") != NULL;
    bool has_waiting = invocation_value(invocation, "waiting") != NULL;
    bool has_task = invocation_value(invocation, "task") != NULL;
    bool has_workflow = invocation_value(invocation, "workflow") != NULL;
    if (has_keys + has_waiting + (invocation_value(invocation, "all") != NULL) > 1)
        return usage_failure(error, "give only one of --all, --keys and --waiting");
    if (has_task && has_workflow)
        return usage_failure(error, "give --task or --workflow, and not both");
    if ((has_keys || has_waiting) && !has_task && !has_workflow)
        return usage_failure(error, "--keys and --waiting need --task or --workflow");
    if (has_keys && invocation_value(invocation, "watch") != NULL)
        return usage_failure(error, "--keys counts every key, so it cannot go with --watch");
    CliCommand command = *invocation->command;
    Invocation chosen = *invocation;
    command.data = choose_listing(invocation);
    chosen.command = &command;
    return listing_print(&chosen, error);
}

static const CliOption QUEUE_OPTIONS[] = {
    {"task", CLI_TEXT, "NAME", "Only of this task", "task"},
    {"workflow", CLI_TEXT, "NAME", "Only of this workflow", "workflow"},
    {"all", CLI_FLAG, NULL, "Also what runs or has run lately, with nothing waiting", "all"},
    {"keys", CLI_FLAG, NULL, "List the keys of that task or workflow, the deepest first", NULL},
    {"waiting", CLI_FLAG, NULL, "List what waits for that task or workflow, one by one", NULL},
    {WATCH_OPTION},
    {LIMIT_OPTION},
    {CURSOR_OPTION},
    {0},
};

const CliCommand CLI_QUEUES = {
    .name = "queues",
    .summary = "List the work that waits, its limits, and why it waits",
    .options = QUEUE_OPTIONS,
    .run = print_queues,
};

static char *remark_on_dependency(Fragment dependency)
{
    if (member_is_text(dependency, "state", "releasing"))
        return terminal_fill("the backlog goes at {perSecond} a second", dependency);
    if (!member_is_text(dependency, "state", "open"))
        return g_strdup("");
    return terminal_fill(member_exists(dependency, "message") ? "since {openedAt}: {message}" : "since {openedAt}",
                         dependency);
}

static const TableColumn DEPENDENCY_COLUMNS[] = {
    {"DEPENDENCY", "name"},
    {"BREAKER", "state"},
    {"HELD", "held"},
    {"RUNNING", "running"},
    {"FAILURES", "failures"},
    {"NEXT PROBE", "probeAt"},
    {"TASKS", "tasks"},
    {"", REMARK},
    {0},
};

const CliCommand CLI_DEPENDENCIES = {
    .name = "dependencies",
    .summary = "List the dependencies of tasks, and how their breakers stand",
    .options = (const CliOption[]){{WATCH_OPTION}, {LIMIT_OPTION}, {CURSOR_OPTION}, {0}},
    .run = listing_print,
    .data = &(const CliListing){"/v1/dependencies", {"dependencies", DEPENDENCY_COLUMNS, remark_on_dependency}},
};
