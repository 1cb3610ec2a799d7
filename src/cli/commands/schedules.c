/* pawl schedule. */
#include "base/limits.h"
#include "base/zone.h"
#include "cli/client/workflow.h"
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/moment.h"
#include "cli/output/facts.h"
#include "cli/output/listing.h"
#include "cli/output/terminal.h"

#define PATH "/v1/schedules"

static char *path_of(const Invocation *invocation, const char *action)
{
    g_autofree char *name = g_uri_escape_string(invocation->argument, NULL, FALSE);
    return g_strconcat(PATH "/", name, action, NULL);
}

static char *describe_timing(Fragment schedule)
{
    if (!member_exists(schedule, "every"))
        return terminal_fill(member_exists(schedule, "cron")    ? "{cron} in {zone}"
                             : member_exists(schedule, "cycle") ? "{cycle}"
                                                                : "once",
                             schedule);
    g_autofree char *span = span_format((int64_t)(g_ascii_strtod(fragment_get(schedule, "every").text, NULL) * SECOND));
    return g_strconcat("every ", span, NULL);
}

static char *remark_on_schedule(Fragment schedule)
{
    g_autofree char *job = terminal_fill(member_exists(schedule, "task") ? "{task}" : "{workflow}", schedule);
    g_autofree char *timing = describe_timing(schedule);
    return g_strconcat(job, ", ", timing, NULL);
}

static const TableColumn SCHEDULE_COLUMNS[] = {
    {"NAME", "name"}, {"STATE", "state"}, {"NEXT", "next.0"}, {"LAST", "firings.0.outcome"}, {"STARTS", REMARK}, {0},
};

const CliCommand CLI_SCHEDULE_LIST = {
    .name = "schedule list",
    .summary = "List the schedules",
    .options = (const CliOption[]){{WATCH_OPTION}, {LIMIT_OPTION}, {CURSOR_OPTION}, {0}},
    .run = listing_print,
    .data = &(const CliListing){PATH, {"schedules", SCHEDULE_COLUMNS, remark_on_schedule}},
};

/* On the clocks of the zone, if this machine knows it. */
static void print_next_times(Fragment answer, const char *zone_name)
{
    GTimeZone *zone = zone_name == NULL ? NULL : zone_find(zone_name, NULL);
    for (FragmentWalk walk = fragment_walk(fragment_get(answer, "next")); fragment_next(&walk);) {
        g_autofree char *text = fragment_text(walk.value, NULL);
        g_autoptr(GDateTime) time = text == NULL ? NULL : g_date_time_new_from_iso8601(text, NULL);
        g_autoptr(GDateTime) local = time == NULL || zone == NULL ? NULL : g_date_time_to_timezone(time, zone);
        g_autofree char *shown = time == NULL ? NULL : g_date_time_format(local != NULL ? local : time, "%a %F %T %:z");
        if (shown != NULL)
            terminal_print("  %s", shown);
    }
}

static void print_standing(Fragment schedule)
{
    g_autofree char *head = terminal_fill("{name} is {state}", schedule);
    g_autofree char *remark = remark_on_schedule(schedule);
    g_autofree char *zone = fragment_text(schedule, "zone");
    terminal_print("%s: %s%s", head, remark, member_exists(schedule, "next.0") ? ". Its next times:" : "");
    print_next_times(schedule, zone);
}

static char *remark_on_firing(Fragment firing)
{
    const char *sentence = !member_exists(firing, "reason")       ? "{instance}"
                           : member_integer(firing, "count") == 1 ? "{reason}"
                           : member_is_true(firing, "countIsExact")
                               ? "{count} times, to {lastDueAt}: {reason}"
                               : "at least {count} times, to {lastDueAt}: {reason}";
    return terminal_fill(sentence, firing);
}

static void present_schedule(G_GNUC_UNUSED const Invocation *invocation, Fragment schedule)
{
    static const Fact FACTS[] = {
        {"Set by", "source"},   {"Model", "definition"},      {"Input", "input"},
        {"Key", "key"},         {"Attributes", "attributes"}, {"Priority", "priority"},
        {"Queue", "queue"},     {"From", "startAt"},          {"Until", "endAt"},
        {"Overlap", "overlap"}, {"Catch up", "catchUp"},      {"Running", "running"},
        {"Waiting", "waiting"}, {"Backfill", "backfill"},     {0},
    };
    static const TableColumn COLUMNS[] = {
        {"DUE", "dueAt"}, {"CAUSE", "cause"}, {"OUTCOME", "outcome"}, {"", REMARK}, {0}};
    print_standing(schedule);
    terminal_print("%s", "");
    facts_print(FACTS, schedule);
    if (member_is_true(schedule, "edited"))
        terminal_print("It has been changed since the code declared it");
    terminal_print("%s", "");
    terminal_print_filled("{started} started, {skipped} skipped, {missed} missed, {refused} refused",
                          fragment_get(schedule, "counts"));
    g_autoptr(Table) table = table_new(&(TableLayout){"firings", COLUMNS, remark_on_firing});
    table_add_all(table, fragment_get(schedule, "firings"));
    table_print(table);
}

static GString *fetch_schedule(const Invocation *invocation, GError **error)
{
    g_autofree char *path = path_of(invocation, "");
    Fragment schedule;
    return remote_get(invocation->remote, path, &schedule, error) ? body_from(schedule) : NULL;
}

static bool show(const Invocation *invocation, GError **error)
{
    return view_run(&(View){fetch_schedule, present_schedule}, invocation, error);
}

const CliCommand CLI_SCHEDULE_SHOW = {
    .name = "schedule show",
    .argument = "NAME",
    .summary = "Show a schedule, its next times and its latest firings",
    .options = (const CliOption[]){{WATCH_OPTION}, {0}},
    .run = show,
};

static GString *make_body(const Invocation *invocation, GError **error)
{
    g_autoptr(GString) body = invocation_body(invocation);
    if ((invocation_value(invocation, "cron") == NULL) == (invocation_value(invocation, "every") == NULL)) {
        usage_failure(error, "say when: either --cron or --every");
        return NULL;
    }
    return body_add_span(body, "every", invocation, "every", SECOND, error) &&
                   body_add_moment(body, "startAt", invocation, "start-at", error) &&
                   body_add_moment(body, "endAt", invocation, "end-at", error) &&
                   body_add_moment(body, "from", invocation, "from", error)
               ? g_steal_pointer(&body)
               : NULL;
}

static bool create(const Invocation *invocation, GError **error)
{
    if ((invocation_value(invocation, "workflow") == NULL) == (invocation_value(invocation, "task") == NULL))
        return usage_failure(error, "say what to start: either --workflow or --task");
    g_autoptr(GString) body = make_body(invocation, error);
    if (body == NULL || !workflow_warn_if_unknown(invocation->remote, invocation_value(invocation, "workflow"), error))
        return false;
    body_add_text(body, "name", invocation->argument);
    Fragment schedule;
    if (!remote_post(invocation->remote, PATH, body->str, &schedule, error))
        return false;
    (invocation->json ? terminal_print_json : print_standing)(schedule);
    return true;
}

static bool preview(const Invocation *invocation, GError **error)
{
    g_autoptr(GString) body = make_body(invocation, error);
    Fragment answer;
    if (body == NULL || !remote_dry_run(invocation->remote, PATH "/preview", body->str, &answer, error))
        return false;
    if (invocation->json)
        terminal_print_json(answer);
    else
        print_next_times(answer, invocation_value(invocation, "zone"));
    return true;
}

#define CRON_OPTION                                                                                                    \
    "cron", CLI_TEXT, "LINE", "Minute, hour, day, month and weekday, such as \"30 9 * * MON-FRI\"", "cron"
#define EVERY_OPTION "every", CLI_TEXT, "SPAN", "In place of --cron: an interval such as 90s or 1h30m", NULL
#define ZONE_OPTION "zone", CLI_TEXT, "ZONE", "The cron line's time zone, such as Europe/Paris (default UTC)", "zone"
#define START_AT_OPTION "start-at", CLI_TEXT, "TIME", "No time before this one counts. An interval counts from it", NULL
#define END_AT_OPTION "end-at", CLI_TEXT, "TIME", "No time after this one counts", NULL

static const CliOption CREATE_OPTIONS[] = {
    {"workflow", CLI_TEXT, "NAME", "The workflow to start", "workflow"},
    {"task", CLI_TEXT, "NAME", "The task to start, in place of --workflow", "task"},
    {CRON_OPTION},
    {EVERY_OPTION},
    {ZONE_OPTION},
    {START_AT_OPTION},
    {END_AT_OPTION},
    {"input", CLI_JSON, "JSON", "Its argument: JSON, @FILE, or - for standard input", "input"},
    {"key", CLI_TEXT, "KEY", "The key of each instance", "key"},
    {"attributes", CLI_JSON, "JSON", "What each instance can be found by", "attributes"},
    {"priority", CLI_INTEGER, "N", "The priority of each instance", "priority"},
    {"queue", CLI_TEXT, "NAME", "The queue of each instance", "queue"},
    {"overlap", CLI_TEXT, "CHOICE", "While the last instance is open: skip (default), allow, queue or replace",
     "overlap"},
    {"catch-up", CLI_TEXT, "CHOICE", "After downtime: latest (default), skip or all", "catchUp"},
    {"limit", CLI_COUNT, "N", "The most times that may wait, or be caught up on (default 100)", "limit"},
    {"paused", CLI_FLAG, NULL, "If it is new, it begins paused", "paused"},
    {0},
};

const CliCommand CLI_SCHEDULE_CREATE = {
    .name = "schedule create",
    .argument = "[NAME]",
    .summary = "Create or replace a schedule, and print its next times",
    .options = CREATE_OPTIONS,
    .run = create,
};

const CliCommand CLI_SCHEDULE_PREVIEW = {
    .name = "schedule preview",
    .summary = "Print the next times of a cron line or an interval",
    .options = (const CliOption[]){{CRON_OPTION},
                                   {EVERY_OPTION},
                                   {ZONE_OPTION},
                                   {START_AT_OPTION},
                                   {END_AT_OPTION},
                                   {"from", CLI_TEXT, "TIME", "Those after this time (default now)", NULL},
                                   {"count", CLI_COUNT, "N", "This many (default 5)", "count"},
                                   {0}},
    .run = preview,
};

typedef struct {
    const char *action;
    bool (*report)(Fragment schedule, bool is_quiet, GError **error);
} Steering;

static bool report_standing(Fragment schedule, bool is_quiet, G_GNUC_UNUSED GError **error)
{
    if (!is_quiet)
        print_standing(schedule);
    return true;
}

static bool report_run(Fragment schedule, bool is_quiet, GError **error)
{
    FragmentWalk walk = fragment_walk(fragment_get(schedule, "firings"));
    bool is_found = false;
    while (!is_found && fragment_next(&walk))
        is_found = member_is_text(walk.value, "cause", "manual");
    bool waits = !is_found || member_integer(schedule, "waiting") > 0;
    if (!waits && member_exists(walk.value, "reason")) {
        g_autofree char *message = terminal_fill("it was {outcome}: {reason}", walk.value);
        return command_failure(error, "%s", message);
    }
    if (!is_quiet && (waits || !member_exists(walk.value, "instance")))
        terminal_print_filled("It starts as soon as it can. See `pawl schedule show {name}`", schedule);
    else if (!is_quiet)
        terminal_print_filled("{instance}", walk.value);
    return true;
}

static bool report_backfill(Fragment schedule, bool is_quiet, G_GNUC_UNUSED GError **error)
{
    if (!is_quiet)
        terminal_print_filled(member_exists(schedule, "backfill")
                                  ? "Backfilling {backfill.total} times. See `pawl schedule show {name}`"
                                  : "No time is left to backfill. See `pawl schedule show {name}`",
                              schedule);
    return true;
}

static bool call(const Invocation *invocation, const char *method, const char *body, GError **error)
{
    const Steering *steering = invocation->command->data;
    g_autofree char *path = path_of(invocation, steering->action);
    Fragment schedule;
    if (!(method == NULL ? remote_post(invocation->remote, path, body, &schedule, error)
                         : remote_call(invocation->remote, method, path, body, &schedule, error)))
        return false;
    if (invocation->json)
        terminal_print_json(schedule);
    return steering->report(schedule, invocation->json, error);
}

static bool steer(const Invocation *invocation, GError **error)
{
    return call(invocation, NULL, "{}", error);
}

static bool backfill(const Invocation *invocation, GError **error)
{
    if (invocation_value(invocation, "stop") != NULL)
        return call(invocation, "DELETE", NULL, error);
    g_autoptr(GString) body = invocation_body(invocation);
    return invocation_require(invocation, "from", error) && invocation_require(invocation, "to", error) &&
           body_add_moment(body, "from", invocation, "from", error) &&
           body_add_moment(body, "to", invocation, "to", error) && call(invocation, NULL, body->str, error);
}

static bool delete_schedule(const Invocation *invocation, GError **error)
{
    g_autofree char *path = path_of(invocation, "");
    Fragment answer;
    if (!remote_call(invocation->remote, "DELETE", path, NULL, &answer, error))
        return false;
    g_autoptr(GString) deleted = g_string_new("{}");
    body_add_text(deleted, "name", invocation->argument);
    if (invocation->json)
        terminal_print_json(body_fragment(deleted));
    else
        terminal_print_filled("{name} is deleted. Its instances go on", body_fragment(deleted));
    return true;
}

static const CliOption STEER_OPTIONS[] = {{IDEMPOTENCY_OPTION}, {0}};

const CliCommand CLI_SCHEDULE_PAUSE = {
    .name = "schedule pause",
    .argument = "NAME",
    .summary = "Skip a schedule's times until it is resumed",
    .options = STEER_OPTIONS,
    .run = steer,
    .data = &(const Steering){"/pause", report_standing},
};

const CliCommand CLI_SCHEDULE_RESUME = {
    .name = "schedule resume",
    .argument = "NAME",
    .summary = "Have a schedule go on with its next time",
    .options = STEER_OPTIONS,
    .run = steer,
    .data = &(const Steering){"/resume", report_standing},
};

const CliCommand CLI_SCHEDULE_RUN = {
    .name = "schedule run",
    .argument = "NAME",
    .summary = "Fire a schedule now, and print the instance's id",
    .options = STEER_OPTIONS,
    .run = steer,
    .data = &(const Steering){"/run", report_run},
};

const CliCommand CLI_SCHEDULE_BACKFILL = {
    .name = "schedule backfill",
    .argument = "NAME",
    .summary = "Start an instance for each past time that has had none",
    .options =
        (const CliOption[]){{"from", CLI_TEXT, "TIME", "The beginning of the range", NULL},
                            {"to", CLI_TEXT, "TIME", "Its end, such as now. Both count", NULL},
                            {"per-second", CLI_NUMBER, "N", "At most this many a second (default 10)", "perSecond"},
                            {"stop", CLI_FLAG, NULL, "Stop the backfill that is under way", NULL},
                            {IDEMPOTENCY_OPTION},
                            {0}},
    .run = backfill,
    .data = &(const Steering){"/backfill", report_backfill},
};

const CliCommand CLI_SCHEDULE_DELETE = {
    .name = "schedule delete",
    .argument = "NAME",
    .summary = "Delete a schedule. Its instances go on",
    .options = (const CliOption[]){{0}},
    .run = delete_schedule,
};
