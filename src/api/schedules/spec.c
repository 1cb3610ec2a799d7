/* Reads a schedule as users write it. */
#include "api/schedules/internal.h"
#include "core/attributes.h"
#include "core/hints.h"

#include <math.h>

#define EVERY_SECONDS_MAX (100.0 * 366 * 24 * 3600)

const char *const OVERLAP_NAMES[] = {"skip", "allow", "queue", "replace", NULL};
const char *const CATCH_UP_NAMES[] = {"latest", "skip", "all", NULL};

static void refuse(const Body *body, const char *message)
{
    if (*body->error == NULL)
        fail(body->error, PAWL_ERROR_INVALID, "%s", message);
}

/* The first is the default. */
static int64_t read_choice(const Body *body, const char *name, const char *const *choices)
{
    g_autoptr(Text) text = body_text(body, name, input_name);
    g_autofree char *what = g_strconcat(name, ": it", NULL);
    int64_t index = 0;
    if (text != NULL && input_choice(what, text, choices, body->error)) {
        while (!text_is(text, choices[index]))
            index++;
    }
    return index;
}

void read_timing(const Body *body, SchedulePlan *plan)
{
    if (body_has(body, "cron") == body_has(body, "every"))
        refuse(body, "cron: a schedule needs either a cron line or an interval (every), and only one of them");
    const json_t *every = body_json(body, "every");
    if (json_is_number(every) && json_number_value(every) < 1)
        refuse(body, "every: the interval is too short, and must be at least 1 second");
    if (json_is_string(every))
        refuse(body, "every: it must be a number of seconds, such as 900 for a quarter of an hour");
    plan->every = llround(body_number(body, "every", 1, EVERY_SECONDS_MAX, 0) * SECOND);
    plan->cron = body_text(body, "cron", input_key);
    plan->zone = body_has(body, "zone") ? body_text(body, "zone", input_name) : text_from("UTC");
    plan->start_at = body_time(body, "startAt");
    plan->end_at = body_time(body, "endAt");
    if (*body->error == NULL)
        timetable_of(plan, 0, body->error);
}

static Text *read_attributes(const Body *body)
{
    g_autoptr(Text) attributes = body_attributes(body, "attributes");
    if (attributes == NULL)
        return NULL;
    const json_t *object = body_json(body, "attributes");
    if (json_object_get(object, SCHEDULE_ATTRIBUTE) != NULL || json_object_get(object, DUE_ATTRIBUTE) != NULL)
        refuse(body, "attributes: the schedule sets " SCHEDULE_ATTRIBUTE " and " DUE_ATTRIBUTE " itself");
    if (json_object_size(object) > ATTRIBUTES_MAX - 2)
        refuse(body, "attributes: an instance has at most " G_STRINGIFY(ATTRIBUTES_MAX) ", and the schedule adds two");
    return json_object_size(object) == 0 ? NULL : text_ref(attributes);
}

static void read_start(const Body *body, SchedulePlan *plan)
{
    if (body_has(body, "workflow") == body_has(body, "task"))
        refuse(body, "workflow: a schedule needs either a workflow or a task, and only one of them");
    plan->kind = body_has(body, "task") ? RECORD_TASK : RECORD_WORKFLOW;
    plan->job = body_text(body, INSTANCE_KINDS[plan->kind], input_name);
    plan->input = body_value(body, "input");
    plan->key = body_key(body, "key");
    if (plan->key != NULL && plan->kind == RECORD_TASK)
        refuse(body, "key: only a workflow has a key");
    plan->attributes = read_attributes(body);
    plan->priority = body_integer(body, "priority", -PRIORITY_MAX, PRIORITY_MAX, 0);
    plan->queue = body_text(body, "queue", input_queue);
    if (*body->error == NULL && text_size(plan->input) + text_size(plan->attributes) > SCHEDULE_BYTES_MAX)
        fail(body->error, PAWL_ERROR_TOO_LARGE, "input: a schedule's input and attributes take at most %zu KiB",
             SCHEDULE_BYTES_MAX / KIB);
}

/* Stored, in effect: another name for the same schedule would double it. */
static Text *derive_name(const SchedulePlan *plan)
{
    g_autoptr(Text) numbers = text_printf("%" PRId64 " %" PRId64, plan->kind, plan->every);
    g_autoptr(Text) all = GROUP("", numbers, plan->job, plan->cron, plan->zone, plan->key, plan->input);
    bool is_reserved = g_str_has_prefix(plan->job->data, MODEL_SCHEDULE_PREFIX);
    g_autofree char *stem = g_strconcat(is_reserved ? "_" : "", plan->job->data, NULL);
    return schedule_make_name(stem, digest(all->data, all->size));
}

static Text *read_name(const Body *body, Text *given, const SchedulePlan *plan)
{
    g_autoptr(Text) name = body_text(body, "name", input_name);
    if (given != NULL && name != NULL && !text_equal(name, given))
        refuse(body, "name: it is not that of the schedule which is being set. To rename one, make it anew");
    if (*body->error != NULL)
        return NULL;
    if (given == NULL && name == NULL)
        return derive_name(plan);
    const char *text = given != NULL ? given->data : name->data;
    if (strchr(text, '/') != NULL || g_strv_contains((const char *[]){"preview", ".", "..", NULL}, text))
        refuse(body, "name: it is part of a URL, so it cannot have a slash, or be \"preview\", \".\" or \"..\"");
    if (given == NULL && g_str_has_prefix(text, MODEL_SCHEDULE_PREFIX))
        refuse(body, "name: those that begin with " MODEL_SCHEDULE_PREFIX " are of timer start events");
    return text_from(text);
}

void read_spec(const Body *body, Text *name, ScheduleChangeKind kind, Command *command)
{
    g_auto(SchedulePlan) plan = {0};
    read_start(body, &plan);
    read_timing(body, &plan);
    plan.overlap = read_choice(body, "overlap", OVERLAP_NAMES);
    plan.catch_up = read_choice(body, "catchUp", CATCH_UP_NAMES);
    plan.limit = body_integer(body, "limit", 1, SCHEDULE_WAITING_MAX, SCHEDULE_WAITING_DEFAULT);
    command->key = read_name(body, name, &plan);
    ScheduleChange *change = schedule_change_attach(command, kind);
    schedule_plan_assign(&change->plan, &plan);
    change->is_paused = body_flag(body, "paused");
}
