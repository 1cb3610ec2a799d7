/* pawl pause, resume, kill and retry. */
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/subject.h"
#include "cli/terminal.h"

/* Posts to the instance's action of the same name as the command. */
static bool post_action(const Invocation *invocation, const char *body, GError **error)
{
    g_autofree char *path = subject_path(invocation, error);
    if (path == NULL)
        return false;
    g_autofree char *target = g_strconcat(path, "/", invocation->command->name, NULL);
    Fragment instance;
    if (!remote_post(invocation->remote, target, body, &instance, error))
        return false;
    if (invocation->json)
        terminal_print_json(instance);
    else
        terminal_print_filled("{id} is {state}", instance);
    return true;
}

static bool control_instance(const Invocation *invocation, GError **error)
{
    return post_action(invocation, "", error);
}

static const CliOption CONTROL_OPTIONS[] = {{SUBJECT_WORKFLOW_OPTION}, {SUBJECT_KEY_OPTION}, {IDEMPOTENCY_OPTION}, {0}};

const CliCommand CLI_PAUSE = {"pause", "[ID]", "Pause an instance", CONTROL_OPTIONS, control_instance, NULL};
const CliCommand CLI_RESUME = {"resume", "[ID]", "Resume a paused instance", CONTROL_OPTIONS, control_instance, NULL};
const CliCommand CLI_KILL = {"kill",          "[ID]",           "End an instance, its tasks and its children",
                             CONTROL_OPTIONS, control_instance, NULL};

static const char *first_given(const Invocation *invocation, const char *const *options)
{
    while (*options != NULL && invocation_value(invocation, *options) == NULL)
        options++;
    return *options;
}

static bool retry_one(const Invocation *invocation, GError **error)
{
    const char *stray =
        first_given(invocation, (const char *[]){"group", "kind", "all", "limit", "per-second", "dry-run", NULL});
    if (stray != NULL)
        return usage_failure(error, "--%s does not apply to one instance", stray);
    g_autoptr(GString) body = g_string_new("{}");
    body_add_json(body, "step", invocation_value(invocation, "step"));
    return post_action(invocation, body->str, error);
}

static bool retry_many(const Invocation *invocation, GError **error)
{
    if (invocation_value(invocation, "step") != NULL)
        return usage_failure(error, "--step needs an instance");
    if (first_given(invocation, (const char *[]){"group", "workflow", "kind", "all", "dry-run", NULL}) == NULL)
        return usage_failure(error, "say what to retry: an ID, --group, --workflow, --kind or --all");
    g_autoptr(GString) body = invocation_body(invocation);
    Fragment answer;
    if (!remote_post(invocation->remote, "/v1/incidents/retry", body->str, &answer, error))
        return false;
    if (invocation->json)
        terminal_print_json(answer);
    else if (fragment_is_null(fragment_get(answer, "id")))
        terminal_print_filled("Matched {matched}. Nothing was retried", answer);
    else
        terminal_print_filled("Matched {matched}. Retrying as {id}, which `pawl kill` stops", answer);
    return true;
}

static bool retry(const Invocation *invocation, GError **error)
{
    bool is_one = invocation->argument != NULL || invocation_value(invocation, "key") != NULL;
    return (is_one ? retry_one : retry_many)(invocation, error);
}

static const CliOption RETRY_OPTIONS[] = {
    {"step", CLI_COUNT, "N", "Of one instance, only this step", NULL},
    {"group", CLI_TEXT, "GROUP", "The incidents of this group, as `pawl incidents` lists it", "group"},
    {"workflow", CLI_TEXT, "NAME", "The incidents of this workflow", "workflow"},
    {SUBJECT_KEY_OPTION},
    {"kind", CLI_TEXT, "KIND", "The incidents of this kind, such as TaskFailed", "kind"},
    {"all", CLI_FLAG, NULL, "Every incident in the namespace", NULL},
    {"limit", CLI_COUNT, "N", "At most this many", "limit"},
    {"per-second", CLI_NUMBER, "N", "No faster than this", "perSecond"},
    {"dry-run", CLI_FLAG, NULL, "Only count them", "dryRun"},
    {IDEMPOTENCY_OPTION},
    {0},
};

const CliCommand CLI_RETRY = {"retry",       "[ID]", "Retry the incidents of one instance, or many",
                              RETRY_OPTIONS, retry,  NULL};
