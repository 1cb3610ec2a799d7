#include "cli/commands/jobs.h"

#include "cli/client/subject.h"
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/output/listing.h"
#include "cli/output/terminal.h"

#include <inttypes.h>

/* The time that agents get to take up the last of a retry's incidents. */
#define RELAPSE_MICROSECONDS 500000

static const TableColumn FAILURE_COLUMNS[] = {
    {"COUNT", "count"}, {"KIND", "kind"}, {"BUILD", "build"}, {"FOR EXAMPLE", "instance"}, {"MESSAGE", REMARK}, {0},
};

/* As a remark it is not cut short, as a cell would be. */
static char *whole_message(Fragment failure)
{
    return terminal_fill("{message}", failure);
}

void job_print_rehearsal(Fragment rehearsal)
{
    static const char *const OTHERS[][2] = {
        {"unchecked", "{unchecked} could not be replayed in time"},
        {"unserved", "{unserved} would wait, for lack of a connected agent with the code"},
        {"steps", "{steps} would run a task, a child or a model's step again, which a dry run cannot try"},
        {"paused", "{paused} would wait until their paused workflow is resumed: `pawl resume --workflow NAME --all`"},
        {"failing", "{failing} would get stuck again:"},
    };
    int64_t clean = member_integer(rehearsal, "clean");
    int64_t asked = clean + member_integer(rehearsal, "failing") + member_integer(rehearsal, "unchecked");
    if (asked > 0)
        terminal_print("%" PRId64 " of %" PRId64 " replay cleanly on the agents now connected", clean, asked);
    for (size_t i = 0; i < G_N_ELEMENTS(OTHERS); i++)
        if (member_integer(rehearsal, OTHERS[i][0]) > 0)
            terminal_print_filled(OTHERS[i][1], rehearsal);
    static const TableLayout FAILURES = {"failures", FAILURE_COLUMNS, whole_message};
    g_autoptr(Table) failures = table_new(&FAILURES);
    table_add_all(failures, fragment_get(rehearsal, "failures"));
    table_print(failures);
}

void job_print_failures(Fragment owner)
{
    static const TableColumn CAUSES[] = {{"COUNT", "count"}, {"FOR EXAMPLE", "instance"}, {"MESSAGE", REMARK}, {0}};
    static const TableLayout FAILURES = {"failures", CAUSES, whole_message};
    g_autoptr(Table) failures = table_new(&FAILURES);
    table_add_all(failures, fragment_get(owner, "failures"));
    table_print(failures);
}

static bool check_failures(const Invocation *invocation, Fragment job, GError **error)
{
    int64_t failed = member_integer(job, "failed");
    if (!invocation->json)
        job_print_failures(job);
    return failed == 0 ||
           command_failure(error, "the job has failed on %" PRId64 " instance%s", failed, plural_s(failed));
}

static char *describe_progress(Fragment job)
{
    if (!member_exists(job, "remaining"))
        return terminal_fill("{matched} matched", job);
    int64_t matched = member_integer(job, "matched");
    g_autofree char *parts = member_exists(job, "changed")
                                 ? terminal_fill(": {changed} changed, {skipped} skipped, {failed} failed", job)
                                 : g_strdup("");
    return g_strdup_printf("%" PRId64 " of %" PRId64 " done%s", matched - member_integer(job, "remaining"), matched,
                           parts);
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

static bool job_await(const Invocation *invocation, const char *id, GError **error)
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
    if (!check_failures(invocation, job, error))
        return false;
    if (member_is_text(job, "action", "retry") && !member_exists(job, "q"))
        warn_of_relapses(invocation->remote, job);
    return is_completed || command_failure(error, "the job %s was stopped", id);
}

static bool post_job(const Invocation *invocation, const JobStart *start, GError **error)
{
    g_autoptr(GString) body = start->make_body(invocation);
    Fragment answer;
    if (!remote_post(invocation->remote, start->path, body->str, &answer, error))
        return false;
    int64_t matched = member_integer(answer, "matched");
    g_autofree char *id = matched > 0 ? fragment_text(answer, "id") : NULL;
    bool waits = id != NULL && invocation_value(invocation, "wait") != NULL;
    if (invocation->json && !waits)
        terminal_print_json(answer);
    if (!invocation->json && id == NULL)
        terminal_print("Matched 0. There is nothing to %s", invocation->command->name);
    if (!invocation->json && id != NULL)
        terminal_print("Matched %" PRId64 ". %s as the job %s, which `pawl kill` stops", matched, start->doing, id);
    if (id != NULL && member_exists(answer, "missing"))
        terminal_note("the job will also %s what matches on a shard that is down, and ends only once that is back",
                      invocation->command->name);
    return waits ? job_await(invocation, id, error) : check_failures(invocation, answer, error);
}

bool job_start(const Invocation *invocation, const JobStart *start, GError **error)
{
    g_autoptr(GString) body = start->make_body(invocation);
    Fragment counted = {0};
    if (start->ask != NULL && !consent_obtain(invocation, start->path, body, start->ask, &counted, error))
        return false;
    /* The oldest go first, so this spares those that came while the person made up their mind. */
    if (counted.size > 0) {
        if (member_integer(counted, "matched") == 0)
            return true;
        g_hash_table_insert(invocation->values, "limit", terminal_fill("{matched}", counted));
    }
    return post_job(invocation, start, error);
}

bool job_check_wait(const Invocation *invocation, GError **error)
{
    return invocation_value(invocation, "dry-run") == NULL || invocation_value(invocation, "wait") == NULL ||
           usage_failure(error, "a dry run leaves nothing to --wait for");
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
    {"FILTER", "q"},
    {0},
};

const CliCommand CLI_JOBS = {
    .name = "jobs",
    .summary = "List the actions on many instances. `pawl kill JOB` stops one",
    .options = (const CliOption[]){{WATCH_OPTION}, {LIMIT_OPTION}, {CURSOR_OPTION}, {0}},
    .run = listing_print,
    .data = &(const CliListing){"/v1/jobs", {"jobs", COLUMNS, describe_progress}},
};
