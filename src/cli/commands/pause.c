/* pawl pause and resume: of one instance, of a whole workflow, or of all that a filter takes. */
#include "cli/client/subject.h"
#include "cli/client/workflow.h"
#include "cli/commands.h"
#include "cli/consent.h"
#include "cli/failure.h"
#include "cli/filter.h"
#include "cli/output/terminal.h"

#include <inttypes.h>

typedef struct {
    const char *path;
    const char *outcome;
} Switch;

static char *describe_reach(Fragment answer)
{
    int64_t open = member_integer(answer, "matched");
    return g_strdup_printf("reach %" PRId64 " open instance%s", open, plural_s(open));
}

static bool switch_workflow(const Invocation *invocation, GError **error)
{
    const Switch *action = invocation->command->data;
    const char *workflow = invocation_value(invocation, "workflow");
    if (!workflow_warn_if_unknown(invocation->remote, workflow, error))
        return false;
    g_autoptr(GString) body = invocation_body(invocation);
    body_add_text(body, "workflow", workflow);
    Fragment answer;
    if (invocation_value(invocation, "dry-run") != NULL)
        return consent_print_dry_run(invocation, action->path, body, describe_reach, &answer, error);
    if (!remote_post(invocation->remote, action->path, body->str, &answer, error))
        return false;
    int64_t open = member_integer(answer, "matched");
    if (invocation->json)
        terminal_print_json(answer);
    else
        terminal_print("%s, with %" PRId64 " open instance%s, is %s", workflow, open, plural_s(open), action->outcome);
    return true;
}

static bool run_switch(const Invocation *invocation, GError **error)
{
    if (filter_is_given(invocation))
        return filter_act(invocation, error);
    if (!filter_check_needed(invocation, (const char *[]){"limit", "per-second", "wait", NULL}, error))
        return false;
    if (subject_is_given(invocation))
        return subject_refuse_options(invocation, (const char *[]){"all", "dry-run", NULL}, error) &&
               subject_act(invocation, "", error);
    if (invocation_value(invocation, "workflow") == NULL || invocation_value(invocation, "all") == NULL)
        return usage_failure(error,
                             "say what to %s: an ID, --workflow and --key, or --workflow and --all for the whole "
                             "workflow, or else -q FILTER",
                             invocation->command->name);
    return switch_workflow(invocation, error);
}

static const CliOption OPTIONS[] = {
    {"workflow", CLI_TEXT, "NAME", "With --key or --all, in place of ID", NULL},
    {SUBJECT_KEY_OPTION},
    {"all", CLI_FLAG, NULL, "The whole of --workflow: its open instances, and those that start later", NULL},
    {TARGETS_OPTION},
    {MOST_OPTION},
    {PACE_OPTION},
    {DRY_RUN_OPTION},
    {WAIT_OPTION},
    {IDEMPOTENCY_OPTION},
    {0},
};

const CliCommand CLI_PAUSE = {
    .name = "pause",
    .argument = "[ID]",
    .summary = "Pause an instance, a job, a whole workflow or all that match",
    .options = OPTIONS,
    .run = run_switch,
    .data = &(const Switch){"/v1/workflows/pause", "paused. New instances start paused"},
};

const CliCommand CLI_RESUME = {
    .name = "resume",
    .argument = "[ID]",
    .summary = "Resume what was paused",
    .options = OPTIONS,
    .run = run_switch,
    .data = &(const Switch){"/v1/workflows/resume", "resumed. Those paused one by one stay paused"},
};
