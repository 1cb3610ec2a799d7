#include "cli/jobs.h"

#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/listing.h"
#include "cli/subject.h"
#include "cli/terminal.h"

#include <inttypes.h>

/* The time that agents get to take up the last of a retry's incidents. */
#define RELAPSE_MICROSECONDS 500000

static char *describe_progress(Fragment job)
{
    if (!member_exists(job, "remaining"))
        return terminal_fill("{matched} matched", job);
    int64_t matched = member_integer(job, "matched");
    return g_strdup_printf("%" PRId64 " of %" PRId64 " done", matched - member_integer(job, "remaining"), matched);
}

typedef struct {
    const char *since;
    int64_t groups;
} Relapses;

static void count_relapse(Fragment group, void *context)
{
    Relapses *relapses = context;
    g_autofree char *last = fragment_text(group, "lastAt");
    relapses->groups += g_strcmp0(last, relapses->since) > 0;
}

/* A retry is done once it has handed its incidents back, whatever the agents then make of them. */
static void warn_of_relapses(Remote *remote, Fragment job)
{
    g_autoptr(GString) target = g_string_new("/v1/incidents");
    for (const char *const *filter = (const char *[]){"group", "workflow", "kind", NULL}; *filter != NULL; filter++) {
        g_autofree char *value = fragment_text(job, *filter);
        query_add(target, *filter, value);
    }
    g_autofree char *since = fragment_text(job, "startedAt");
    Relapses relapses = {since, 0};
    g_auto(Pages) pages = {.target = target->str};
    g_autoptr(GError) error = NULL;
    g_usleep(RELAPSE_MICROSECONDS);
    if (!pages_visit(&pages, remote, count_relapse, &relapses, &error))
        terminal_note("cannot tell whether errors have been raised again: %s", error->message);
    else if (relapses.groups > 0)
        terminal_note("warning: matching errors have been raised again since the retry began, in %" PRId64
                      " group%s. See `pawl incidents`",
                      relapses.groups, plural_s(relapses.groups));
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
    bool is_completed = member_is_text(job, "state", "completed");
    if (member_is_text(job, "action", "retry"))
        warn_of_relapses(invocation->remote, job);
    return is_completed || command_failure(error, "the job %s was stopped", id);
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
