/* pawl skip, restart and deadline: each acts on one step of one instance. */
#include "cli/client/subject.h"
#include "cli/client/workflow.h"
#include "cli/commands.h"
#include "cli/consent.h"
#include "cli/moment.h"
#include "cli/output/terminal.h"

#include <inttypes.h>

static bool skip_step(const Invocation *invocation, GError **error)
{
    g_autoptr(GString) body = invocation_body(invocation);
    return invocation_require(invocation, "step", error) && subject_act(invocation, body->str, error);
}

static const CliOption SKIP_OPTIONS[] = {
    {SUBJECT_WORKFLOW_OPTION},
    {SUBJECT_KEY_OPTION},
    {"step", CLI_COUNT, "N", "The task or child, as `pawl show` numbers it", "step"},
    {"result", CLI_JSON, "JSON", "What the workflow gets from it: JSON, @FILE, or - for standard input", "result"},
    {IDEMPOTENCY_OPTION},
    {0},
};

const CliCommand CLI_SKIP = {
    .name = "skip",
    .argument = "[ID]",
    .summary = "End an unfinished step as if it had given a result",
    .options = SKIP_OPTIONS,
    .run = skip_step,
};

static char *describe_restart(Fragment dry_run)
{
    int64_t steps = member_integer(dry_run, "steps");
    return g_strdup_printf("discard %" PRId64 " step%s, from step %" PRId64 " on, without undoing their work", steps,
                           plural_s(steps), member_integer(dry_run, "from"));
}

static bool has_agent(Fragment workflow, const char *version)
{
    for (FragmentWalk walk = fragment_walk(fragment_get(workflow, "versions")); fragment_next(&walk);)
        if (member_is_text(walk.value, "version", version))
            return member_integer(walk.value, "agents") > 0;
    return false;
}

/* The code that the instance goes on with after a restart, such as "version V2". */
static char *describe_code(const Invocation *invocation, GError **error)
{
    g_autofree char *path = subject_path(invocation, error);
    Fragment instance;
    if (path == NULL || !remote_get(invocation->remote, path, &instance, error))
        return NULL;
    g_autofree char *name = fragment_text(instance, "workflow");
    g_autofree char *own = fragment_text(instance, "version");
    const char *chosen = invocation_value(invocation, "version");
    const char *version = chosen != NULL ? chosen : own;
    if (version == NULL || g_strcmp0(version, name) == 0)
        return g_strdup_printf("the code of %s or, if that has versions, the first that its kept steps fit", name);
    g_autoptr(GString) workflow = g_string_new(NULL);
    if (!workflow_find(invocation->remote, name, workflow, error))
        return NULL;
    return g_strconcat("version ", version, g_strcmp0(version, own) == 0 ? ", as before" : "",
                       has_agent(body_fragment(workflow), version) ? "" : ". No connected agent has that version",
                       NULL);
}

static bool restart_from_step(const Invocation *invocation, GError **error)
{
    g_autofree char *path =
        invocation_require(invocation, "step", error) ? subject_action_path(invocation, error) : NULL;
    g_autofree char *code = path != NULL ? describe_code(invocation, error) : NULL;
    if (code == NULL)
        return false;
    g_autoptr(GString) body = invocation_body(invocation);
    Fragment counted;
    if (invocation_value(invocation, "dry-run") != NULL) {
        if (!consent_print_dry_run(invocation, path, body, describe_restart, &counted, error))
            return false;
        if (!invocation->json)
            terminal_print("It would go on with %s", code);
        return true;
    }
    terminal_note("after a restart it goes on with %s", code);
    return consent_obtain(invocation, path, body, describe_restart, &counted, error) &&
           subject_post(invocation, path, body->str, error);
}

static const CliOption RESTART_OPTIONS[] = {
    {SUBJECT_WORKFLOW_OPTION},
    {SUBJECT_KEY_OPTION},
    {"step", CLI_COUNT, "N", "The first step to take again, as `pawl show` numbers it", "step"},
    {"version", CLI_TEXT, "VERSION", "Go on with this version, which the kept steps must fit", "version"},
    {DRY_RUN_OPTION},
    {YES_OPTION},
    {IDEMPOTENCY_OPTION},
    {0},
};

const CliCommand CLI_RESTART = {
    .name = "restart",
    .argument = "[ID]",
    .summary = "Take an open instance back to just before a step",
    .options = RESTART_OPTIONS,
    .run = restart_from_step,
};

static bool move_deadline(const Invocation *invocation, GError **error)
{
    if (!invocation_require(invocation, "step", error) || !invocation_require(invocation, "until", error))
        return false;
    g_autofree char *until = moment_read(invocation_value(invocation, "until"), error);
    if (until == NULL)
        return false;
    g_autoptr(GString) body = invocation_body(invocation);
    body_add_text(body, "until", until);
    if (!subject_act(invocation, body->str, error))
        return false;
    if (!invocation->json)
        terminal_print("Step %s is due at %s", invocation_value(invocation, "step"), until);
    return true;
}

static const CliOption DEADLINE_OPTIONS[] = {
    {SUBJECT_WORKFLOW_OPTION},
    {SUBJECT_KEY_OPTION},
    {"step", CLI_COUNT, "N", "The wait, or the task that waits for its next attempt", "step"},
    {"until", CLI_TEXT, "TIME", MOMENT_FORMS, NULL},
    {IDEMPOTENCY_OPTION},
    {0},
};

const CliCommand CLI_DEADLINE = {
    .name = "deadline",
    .argument = "[ID]",
    .summary = "Move the end of a wait, or a task's next attempt",
    .options = DEADLINE_OPTIONS,
    .run = move_deadline,
};
