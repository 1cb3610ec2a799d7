#include "cli/client/subject.h"
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/output/terminal.h"

/* The first wait is short, so that the user soon learns how to come back to it. */
#define FIRST_WAIT "?wait=3"
#define LATER_WAIT "20"

/* The path of the command's route, for the instance that the options name. */
static char *find_path(const Invocation *invocation, GError **error)
{
    const char *id = invocation_value(invocation, "instance");
    if ((invocation_value(invocation, "workflow") != NULL) == (id != NULL) ||
        (invocation_value(invocation, "key") != NULL) == (id != NULL)) {
        usage_failure(error, "name the receiver either by --instance, or by --workflow and --key");
        return NULL;
    }
    g_autofree char *start = id == NULL ? g_strdup("/v1") : subject_path_of_id(id, error);
    remote_be_patient(invocation->remote);
    return start == NULL ? NULL : g_strconcat(start, "/", invocation->command->name, NULL);
}

static GString *make_body(const Invocation *invocation)
{
    GString *body = invocation_body(invocation);
    body_add_text(body, "name", invocation->argument);
    return body;
}

static bool run_query(const Invocation *invocation, GError **error)
{
    g_autofree char *path = find_path(invocation, error);
    g_autoptr(GString) body = make_body(invocation);
    Fragment answer;
    if (path == NULL || !remote_dry_run(invocation->remote, path, body->str, &answer, error))
        return false;
    terminal_print_json(invocation->json ? answer : fragment_get(answer, "result"));
    return true;
}

static bool await_result(Remote *remote, Fragment *update, GError **error)
{
    g_autofree char *instance = fragment_text(*update, "instance");
    g_autofree char *id = fragment_text(*update, "id");
    g_autofree char *path = subject_path_of_id(instance, error);
    if (path == NULL)
        return false;
    terminal_note("accepted, and still at work. `pawl update --instance %s --result %s` also waits for it", instance,
                  id);
    g_autoptr(GString) target = g_string_append(g_string_new(path), "/update");
    query_add(target, "id", id);
    query_add(target, "wait", LATER_WAIT);
    while (member_is_text(*update, "state", "pending")) {
        if (!remote_get(remote, target->str, update, error))
            return false;
    }
    return true;
}

static bool begin_update(const Invocation *invocation, bool waits, Fragment *update, GError **error)
{
    const char *id = invocation_value(invocation, "result");
    if ((id != NULL) == (invocation->argument != NULL))
        return usage_failure(error, "give either the update's NAME, or --result with the id of an earlier one");
    const char *stray = invocation_first_given(invocation, (const char *[]){"input", "timeout", NULL});
    if (id != NULL && stray != NULL)
        return usage_failure(error, "--%s does not apply to --result", stray);
    g_autofree char *path = find_path(invocation, error);
    if (path == NULL)
        return false;
    if (id == NULL) {
        g_autofree char *target = g_strconcat(path, waits ? FIRST_WAIT : "?wait=0", NULL);
        g_autoptr(GString) body = make_body(invocation);
        return remote_post(invocation->remote, target, body->str, update, error);
    }
    g_autoptr(GString) target = g_string_new(path);
    query_add(target, "workflow", invocation_value(invocation, "workflow"));
    query_add(target, "key", invocation_value(invocation, "key"));
    query_add(target, "id", id);
    return remote_get(invocation->remote, target->str, update, error);
}

static bool run_update(const Invocation *invocation, GError **error)
{
    bool waits = invocation_value(invocation, "no-wait") == NULL;
    Fragment update = {0};
    if (!begin_update(invocation, waits, &update, error) ||
        (waits && member_is_text(update, "state", "pending") && !await_result(invocation->remote, &update, error)))
        return false;
    if (invocation->json)
        terminal_print_json(update);
    else if (!waits)
        terminal_print_filled("{id} is {state}", update);
    else if (member_is_text(update, "state", "completed"))
        terminal_print_json(fragment_get(update, "result"));
    bool has_failed = member_is_text(update, "state", "failed");
    if (!has_failed && !member_is_text(update, "state", "abandoned"))
        return true;
    g_autofree char *message =
        terminal_fill(has_failed ? "the update failed: {error}" : "{instance} ended before it had answered", update);
    return command_failure(error, "%s", message);
}

#define TALK_OPTIONS(time_out)                                                                                         \
    {"instance", CLI_TEXT, "ID", "The instance that receives it", NULL},                                               \
        {"workflow", CLI_TEXT, "NAME", "With --key, in place of --instance", "workflow"},                              \
        {"key", CLI_TEXT, "KEY", "The key of the instance that receives it", "key"},                                   \
        {"input", CLI_JSON, "JSON", "Its argument: JSON, @FILE, or - for standard input", "input"},                    \
    {                                                                                                                  \
        "timeout", CLI_NUMBER, "SECONDS", time_out, "timeout"                                                          \
    }

static const CliOption QUERY_OPTIONS[] = {TALK_OPTIONS("How long to wait for the answer (default 10)"), {0}};

static const CliOption UPDATE_OPTIONS[] = {
    TALK_OPTIONS("How long to wait for it to be accepted (default 10)"),
    {"no-wait", CLI_FLAG, NULL, "Print its id and state once it is accepted", NULL},
    {"result", CLI_TEXT, "ID", "Send nothing, and print the result of the update with this id", NULL},
    {IDEMPOTENCY_OPTION},
    {0},
};

const CliCommand CLI_QUERY = {
    "query",       "[NAME]",  "Read an instance's state, or with no NAME list its queries and updates",
    QUERY_OPTIONS, run_query, NULL,
    false};
const CliCommand CLI_UPDATE = {
    "update", "[NAME]", "Send an update to an instance and print its result", UPDATE_OPTIONS, run_update, NULL, false};
