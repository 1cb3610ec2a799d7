/* pawl retry and kill: of one instance, or of all that some incidents or a filter select. And pawl cancel and migrate.
 */
#include "cli/client/subject.h"
#include "cli/commands.h"
#include "cli/commands/jobs.h"
#include "cli/consent.h"
#include "cli/failure.h"
#include "cli/filter.h"
#include "cli/output/terminal.h"

#include <inttypes.h>

#define RETRY_PATH "/v1/incidents/retry"
#define KILL_PATH "/v1/incidents/kill"

static const char *const BULK_ONLY[] = {"group", "kind", "all", "limit", "per-second", "dry-run", "wait", NULL};

static bool check_selection(const Invocation *invocation, GError **error)
{
    if (!job_check_wait(invocation, error))
        return false;
    return invocation_first_given(invocation, (const char *[]){"group", "workflow", "kind", "all", "dry-run", NULL}) ||
           usage_failure(error, "say what to %s: an ID, --group, --workflow, --kind or --all, or else -q FILTER",
                         invocation->command->name);
}

static char *describe_retry(Fragment dry_run)
{
    int64_t incidents = member_integer(dry_run, "matched");
    int64_t instances = member_integer(dry_run, "instances");
    return g_strdup_printf("retry %" PRId64 " incident%s of %" PRId64 " instance%s", incidents, plural_s(incidents),
                           instances, plural_s(instances));
}

static char *describe_kill(Fragment dry_run)
{
    int64_t instances = member_integer(dry_run, "instances");
    return g_strdup_printf("kill %" PRId64 " stuck instance%s", instances, plural_s(instances));
}

static bool retry_one(const Invocation *invocation, GError **error)
{
    const char *input = invocation_value(invocation, "input");
    const char *data = invocation_value(invocation, "data");
    if (input != NULL && data != NULL)
        return usage_failure(error, "give --input or --data, not both");
    g_autofree char *call = NULL;
    if (data != NULL)
        input = call = g_strdup_printf("{\"$pawl\":\"call\",\"data\":%s,\"arguments\":[]}", data);
    if (!subject_refuse_options(invocation, BULK_ONLY, error) ||
        (input != NULL && !invocation_require(invocation, "step", error)))
        return false;
    g_autoptr(GString) body = g_string_new("{}");
    body_add_json(body, "step", invocation_value(invocation, "step"));
    body_add_json(body, "input", input);
    return subject_act(invocation, body->str, error);
}

static bool run_retry(const Invocation *invocation, GError **error)
{
    if (filter_is_given(invocation))
        return filter_act(invocation, error);
    if (subject_is_given(invocation))
        return retry_one(invocation, error);
    const char *stray = invocation_first_given(invocation, (const char *[]){"step", "input", "data", NULL});
    if (stray != NULL)
        return usage_failure(error, "--%s needs an instance", stray);
    if (!check_selection(invocation, error))
        return false;
    if (invocation_value(invocation, "dry-run") == NULL)
        return job_start(invocation, &(JobStart){RETRY_PATH, invocation_body, "Retrying", NULL}, error);
    g_autoptr(GString) body = invocation_body(invocation);
    Fragment answer;
    if (!consent_print_dry_run(invocation, RETRY_PATH, body, describe_retry, &answer, error))
        return false;
    if (!invocation->json)
        job_print_rehearsal(fragment_get(answer, "rehearsal"));
    return true;
}

static bool run_kill(const Invocation *invocation, GError **error)
{
    if (filter_is_given(invocation))
        return filter_act(invocation, error);
    if (subject_is_given(invocation))
        return subject_refuse_options(invocation, BULK_ONLY, error) && subject_act(invocation, "", error);
    if (!check_selection(invocation, error))
        return false;
    if (invocation_value(invocation, "dry-run") == NULL)
        return job_start(invocation, &(JobStart){KILL_PATH, invocation_body, "Killing", describe_kill}, error);
    g_autoptr(GString) body = invocation_body(invocation);
    Fragment counted;
    return consent_print_dry_run(invocation, KILL_PATH, body, describe_kill, &counted, error);
}

static bool run_cancel(const Invocation *invocation, GError **error)
{
    if (filter_is_given(invocation))
        return filter_act(invocation, error);
    if (!filter_check_needed(invocation, (const char *[]){"limit", "per-second", "dry-run", "wait", NULL}, error))
        return false;
    if (!subject_is_given(invocation))
        return usage_failure(error, "say what to cancel: an ID, --workflow and --key, or else -q FILTER");
    g_autoptr(GString) body = invocation_body(invocation);
    return subject_act(invocation, body->str, error);
}

static bool run_migrate(const Invocation *invocation, GError **error)
{
    return invocation_require(invocation, FILTER_OPTION_NAME, error) && invocation_require(invocation, "to", error) &&
           filter_act(invocation, error);
}

#define GROUP_OPTION "group", CLI_TEXT, "GROUP", "By the incidents of this group, as `pawl incidents` lists it", "group"
#define WORKFLOW_OPTION                                                                                                \
    "workflow", CLI_TEXT, "NAME", "By the incidents of this workflow; with --key, in place of ID", "workflow"
#define KIND_OPTION "kind", CLI_TEXT, "KIND", "By the incidents of this kind, such as TaskFailed", "kind"
#define ALL_OPTION "all", CLI_FLAG, NULL, "By every incident in the namespace", NULL
/* The options that `kill` and `cancel` end with. */
#define LAST_ENDING_OPTIONS                                                                                            \
    {TARGETS_OPTION}, {MOST_OPTION}, {PACE_OPTION}, {DRY_RUN_OPTION}, {WAIT_OPTION}, {YES_OPTION},                     \
        {IDEMPOTENCY_OPTION}, {0},

static const CliOption RETRY_OPTIONS[] = {
    {"step", CLI_COUNT, "N", "Of one instance, only this step", NULL},
    {"input", CLI_JSON, "JSON", "Run the task of --step with this argument: JSON, @FILE, or - for standard input",
     NULL},
    {"data", CLI_JSON, "JSON", "For a task with init, in place of --input: its whole `this`, as `pawl show` has it",
     NULL},
    {SUBJECT_KEY_OPTION},
    {WORKFLOW_OPTION},
    {GROUP_OPTION},
    {KIND_OPTION},
    {ALL_OPTION},
    {TARGETS_OPTION},
    {MOST_OPTION},
    {PACE_OPTION},
    {"dry-run", CLI_FLAG, NULL, "Only count them, and replay them on the connected agents", "dryRun"},
    {WAIT_OPTION},
    {IDEMPOTENCY_OPTION},
    {0},
};

static const CliOption KILL_OPTIONS[] = {{SUBJECT_KEY_OPTION}, {WORKFLOW_OPTION}, {GROUP_OPTION},
                                         {KIND_OPTION},        {ALL_OPTION},      LAST_ENDING_OPTIONS};

const CliCommand CLI_RETRY = {
    .name = "retry",
    .argument = "[ID]",
    .summary = "Retry the incidents of one instance, or many",
    .options = RETRY_OPTIONS,
    .run = run_retry,
};

const CliCommand CLI_KILL = {
    .name = "kill",
    .argument = "[ID]",
    .summary = "End an instance with its tasks and children, a job, or many instances",
    .options = KILL_OPTIONS,
    .run = run_kill,
};

static const CliOption CANCEL_OPTIONS[] = {
    {"reason", CLI_TEXT, "TEXT", "Why. The workflow and the history get it", "reason"},
    {SUBJECT_WORKFLOW_OPTION},
    {SUBJECT_KEY_OPTION},
    LAST_ENDING_OPTIONS};

const CliCommand CLI_CANCEL = {
    .name = "cancel",
    .argument = "[ID]",
    .summary = "Ask an instance, or all that match, to clean up and end",
    .options = CANCEL_OPTIONS,
    .run = run_cancel,
};

static const CliOption MIGRATE_OPTIONS[] = {
    {TARGETS_OPTION},
    {"to", CLI_TEXT, "DEFINITION", "A definition's id, or a process's key for its latest version", "to"},
    {MOST_OPTION},
    {PACE_OPTION},
    {"dry-run", CLI_FLAG, NULL, "Only count them, and try whether they can move", "dryRun"},
    {WAIT_OPTION},
    {YES_OPTION},
    {IDEMPOTENCY_OPTION},
    {0},
};

const CliCommand CLI_MIGRATE = {
    .name = "migrate",
    .summary = "Move BPMN instances to another definition, each to the activity with the same id",
    .options = MIGRATE_OPTIONS,
    .run = run_migrate,
};
