#include "cli/client/subject.h"
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/moment.h"
#include "cli/output/terminal.h"

/* The server holds its answer only until an instance has finished, so each wait is short to notice an incident. */
#define WAIT_QUERY "?wait=1"
#define WAITS_BEFORE_NOTE 3

static bool has_state(Fragment instance, const char *state)
{
    return member_is_text(instance, "state", state);
}

static bool await_end(Remote *remote, Fragment *instance, GError **error)
{
    g_autofree char *id = fragment_text(*instance, "id");
    g_autofree char *path = subject_path_of_id(id, error);
    if (path == NULL)
        return false;
    g_autofree char *target = g_strconcat(path, WAIT_QUERY, NULL);
    for (uint64_t waits = 0; has_state(*instance, "running") || has_state(*instance, "paused"); waits++) {
        if (waits == WAITS_BEFORE_NOTE)
            terminal_note("still waiting. `pawl show %s` says for what", id);
        if (!remote_get(remote, target, instance, error)) {
            g_prefix_error(error, "%s was started, but its result is not known: ", id);
            return false;
        }
    }
    return true;
}

static bool explain_end(Fragment instance, GError **error)
{
    const char *sentence = "{id} was {state}";
    if (has_state(instance, "failed"))
        sentence = "{id} failed: {error}";
    else if (has_state(instance, "stuck"))
        sentence = "{id} is stuck: {incidents.0.kind}: {incidents.0.message}. See `pawl show {id}`";
    g_autofree char *message = terminal_fill(sentence, instance);
    return command_failure(error, "%s", message);
}

static bool start_instance(const Invocation *invocation, GError **error)
{
    bool waits = invocation_value(invocation, "wait") != NULL;
    g_autoptr(GString) body = invocation_body(invocation);
    bool is_task = invocation_value(invocation, "task") != NULL;
    body_add_text(body, is_task ? "name" : "workflow", invocation->argument);
    Fragment instance;
    if (!body_add_moment(body, "startAt", invocation, "at", error) ||
        !remote_post(invocation->remote, is_task ? "/v1/tasks" : "/v1/instances", body->str, &instance, error) ||
        (waits && !await_end(invocation->remote, &instance, error)))
        return false;
    bool succeeded = !waits || has_state(instance, "completed");
    if (invocation->json)
        terminal_print_json(instance);
    else if (!waits)
        terminal_print_filled("{id}", instance);
    else if (succeeded)
        terminal_print_json(fragment_get(instance, "result"));
    return succeeded || explain_end(instance, error);
}

static const CliOption OPTIONS[] = {
    {"key", CLI_TEXT, "KEY", "A name for it, such as an order's number. Only one open instance can have it", "key"},
    {"input", CLI_JSON, "JSON", "The workflow's argument: JSON, @FILE, or - for standard input", "input"},
    {"attributes", CLI_JSON, "JSON", "What it can be found by, such as {\"customer\":\"c-17\"}", "attributes"},
    {"priority", CLI_INTEGER, "N", "Higher goes first. Its tasks have it too", "priority"},
    {"queue", CLI_TEXT, "NAME", "Only agents that serve this queue get it and its tasks", "queue"},
    {"task", CLI_FLAG, NULL, "WORKFLOW names a task, which runs on its own", NULL},
    {"at", CLI_TEXT, "TIME", "Begin it later: after a span such as 1h30m, or at a time such as 2030-01-31T08:00:00Z",
     NULL},
    {"wait", CLI_FLAG, NULL, "Print its result. Exit with 1 if it fails, is killed or cancelled, or gets stuck", NULL},
    {IDEMPOTENCY_OPTION},
    {0},
};

const CliCommand CLI_START = {"start", "WORKFLOW", "Start an instance and print its id", OPTIONS, start_instance,
                              NULL,    false};

static bool begin_now(const Invocation *invocation, GError **error)
{
    return subject_act(invocation, "", error);
}

const CliCommand CLI_BEGIN = {
    .name = "begin",
    .argument = "[ID]",
    .summary = "Begin an instance whose start was delayed, now",
    .options = (const CliOption[]){{SUBJECT_WORKFLOW_OPTION}, {SUBJECT_KEY_OPTION}, {IDEMPOTENCY_OPTION}, {0}},
    .run = begin_now,
};
