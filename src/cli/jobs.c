#include "cli/jobs.h"

#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/listing.h"
#include "cli/subject.h"
#include "cli/terminal.h"

#include <inttypes.h>

static char *describe_progress(Fragment job)
{
    if (!member_exists(job, "remaining"))
        return terminal_fill("{matched} matched", job);
    int64_t matched = member_integer(job, "matched");
    return g_strdup_printf("%" PRId64 " of %" PRId64 " done", matched - member_integer(job, "remaining"), matched);
}

bool job_await(const Invocation *invocation, const char *id, GError **error)
{
    g_autofree char *path = subject_path_of_id(id, error);
    if (path == NULL)
        return false;
    g_autofree char *pause_until_end = g_strconcat(path, "?wait=1", NULL);
    g_autofree char *target = g_strconcat("/v1/jobs/", id, NULL);
    g_autoptr(GString) said = g_string_new(NULL);
    Fragment job;
    do {
        if (!remote_get(invocation->remote, pause_until_end, &job, error) ||
            !remote_get(invocation->remote, target, &job, error)) {
            g_prefix_error(error, "the job %s goes on, but its progress is not known: ", id);
            return false;
        }
        g_autofree char *progress = describe_progress(job);
        g_autofree char *line = g_strconcat(progress, member_is_text(job, "state", "paused") ? ", paused" : "", NULL);
        if (!g_str_equal(said->str, line))
            terminal_note("%s", g_string_assign(said, line)->str);
    } while (!member_exists(job, "finishedAt"));
    if (invocation->json)
        terminal_print_json(job);
    return member_is_text(job, "state", "completed") || command_failure(error, "the job %s was stopped", id);
}

static const TableColumn COLUMNS[] = {
    {"JOB", "id"},
    {"ACTION", "action"},
    {"STATE", "state"},
    {"PROGRESS", REMARK},
    {"GROUP", "group"},
    {"WORKFLOW", "workflow"},
    {"KIND", "kind"},
    {"PER SECOND", "perSecond"},
    {"STARTED", "startedAt"},
    {0},
};

const CliCommand CLI_JOBS = {
    .name = "jobs",
    .summary = "List the retries, kills and pauses of many instances. `pawl kill JOB` stops one",
    .options = (const CliOption[]){{WATCH_OPTION}, {LIMIT_OPTION}, {CURSOR_OPTION}, {0}},
    .run = listing_print,
    .data = &(const CliListing){"/v1/jobs", {"jobs", COLUMNS, describe_progress}},
};
