/* Breakers: whether a dependency is down, and so whether a task is to blame for its failure. */
#include "base/json_tree.h"
#include "base/log.h"
#include "engine/gates/internal.h"

#include <math.h>

/* A failure is the task's own if no other follows within this time, */
#define DOUBT_PATIENCE (2 * SECOND)
/* or if an attempt succeeds so much later that it was hardly under way before the outage. */
#define SUCCESS_MARGIN 250
#define FIRST_PROBE_PAUSE SECOND
#define RELEASE_DOUBLING (5 * SECOND)
/* Starts that a release may catch up on, since timers are late. */
#define RELEASE_SLACK 20

static const BreakerSettings *settings_of(const Dependency *dependency)
{
    return &dependency->policy->breaker;
}

static void plan_probe(Dependency *dependency)
{
    double pause = ldexp(FIRST_PROBE_PAUSE, (int)MIN(dependency->probes, 32));
    dependency->next_start =
        (double)dependency->keeper->now + fmin(pause, (double)settings_of(dependency)->probe_pause_max);
}

static void enter_state(Dependency *dependency, BreakerState state, Text *note)
{
    dependency->state = state;
    dependency->changed_at = dependency->held_back_at = dependency->keeper->now;
    dependency->next_start = (double)dependency->keeper->now;
    dependency->probes = 0;
    dependency->is_note_dirty |= !text_equal(note, dependency->note);
    text_set(&dependency->note, note);
    if (state == BREAKER_OPEN)
        plan_probe(dependency);
}

void breaker_load(Dependency *dependency, Text *note)
{
    enter_state(dependency, BREAKER_OPEN, note);
    dependency->is_note_dirty = false;
    json_t *stored = json_loadb(note->data, note->size, 0, NULL);
    dependency->changed_at = json_member_integer(stored, "openedAt");
    json_decref(stored);
}

static void open_breaker(Dependency *dependency, const Text *task, const Text *failure)
{
    const Keeper *keeper = dependency->keeper;
    json_t *stored =
        json_pack("{sI ss ss}", "openedAt", (json_int_t)keeper->now, "task", task->data, "message", failure->data);
    g_autoptr(Text) note = json_to_text(stored);
    json_decref(stored);
    enter_state(dependency, BREAKER_OPEN, note);
    FOR_EACH_VALUE (Gate, gate, keeper->gates)
        gate->may_have_excess |= gate->dependency == dependency;
    log_event(LOG_WARNING, "breaker.opened",
              LOG_FIELDS("namespace", keeper->space->data, "dependency", dependency->name->data),
              "the breaker of %s has opened after %" PRId64 " failures in a row, and its tasks wait",
              dependency->name->data, dependency->failures);
}

static void close_breaker(Dependency *dependency, BreakerState state)
{
    if (dependency->state == BREAKER_OPEN)
        log_event(LOG_INFO, "breaker.closed",
                  LOG_FIELDS("namespace", dependency->keeper->space->data, "dependency", dependency->name->data),
                  "the breaker of %s has closed", dependency->name->data);
    enter_state(dependency, state, NULL);
}

void breaker_note_attempt(Dependency *dependency, const Text *task, const Text *failure)
{
    int64_t now = dependency->keeper->now;
    int64_t threshold = settings_of(dependency)->failures;
    dependency->failures = failure == NULL ? 0 : dependency->failures + 1;
    *(failure == NULL ? &dependency->answered_at : &dependency->failed_at) = now;
    if (failure == NULL && dependency->state == BREAKER_OPEN && dependency->probes > 0)
        close_breaker(dependency, BREAKER_RELEASING);
    else if (failure != NULL && dependency->state != BREAKER_OPEN && threshold != 0 &&
             dependency->failures >= threshold)
        open_breaker(dependency, task, failure);
}

double breaker_release_rate(const Dependency *dependency)
{
    int64_t doublings = (dependency->keeper->now - dependency->changed_at) / RELEASE_DOUBLING;
    return ldexp((double)settings_of(dependency)->release_per_second, (int)CLAMP(doublings, 0, 32));
}

Wait breaker_find_wait(const Dependency *dependency)
{
    int64_t next = (int64_t)ceil(dependency->next_start);
    if (dependency->state != BREAKER_CLOSED && next > dependency->keeper->now)
        return (Wait){dependency->state == BREAKER_OPEN ? "breaker" : "release", .until = next};
    return (Wait){.reason = dependency->state == BREAKER_OPEN && dependency->unclaimed > 0 ? "breaker" : NULL};
}

void breaker_note_start(Dependency *dependency)
{
    if (dependency->state == BREAKER_OPEN) {
        dependency->probes++;
        plan_probe(dependency);
    } else if (dependency->state == BREAKER_RELEASING) {
        dependency->next_start = fmax(dependency->next_start, (double)(dependency->keeper->now - RELEASE_SLACK)) +
                                 SECOND / breaker_release_rate(dependency);
    }
}

void breaker_note_unused_probe(Dependency *dependency)
{
    if (dependency->state == BREAKER_OPEN && dependency->probes > 0) {
        dependency->probes--;
        dependency->next_start = (double)dependency->keeper->now;
    }
}

static Text *make_note(NoteChange *change, G_GNUC_UNUSED const Text *present, GError **error)
{
    const Dependency *dependency = (Dependency *)change;
    keeper_check_office(dependency->keeper, error);
    return text_ref(dependency->note);
}

static void finish_note(NoteChange *change, const GError *error)
{
    Dependency *dependency = (Dependency *)change;
    dependency->is_note_writing = false;
    dependency->is_note_dirty |= error != NULL;
    if (keeper_resume(dependency->keeper) && error != NULL)
        keeper_note_failure(dependency->keeper);
    keeper_unref(dependency->keeper);
}

/* The clock may have been set back, and a probe's pause shortened. */
static void bound_times(Dependency *dependency)
{
    int64_t now = dependency->keeper->now;
    int64_t pause_max = dependency->state == BREAKER_OPEN ? settings_of(dependency)->probe_pause_max : SECOND;
    dependency->next_start = fmin(dependency->next_start, (double)(now + pause_max));
    dependency->failed_at = MIN(dependency->failed_at, now);
    dependency->answered_at = MIN(dependency->answered_at, now);
    dependency->changed_at = MIN(dependency->changed_at, now);
    dependency->held_back_at = MIN(dependency->held_back_at, now);
}

static void tend_breaker(Dependency *dependency)
{
    Keeper *keeper = dependency->keeper;
    const BreakerSettings *settings = settings_of(dependency);
    bound_times(dependency);
    /* Nothing has wanted a start that the pace has allowed a second ago. */
    bool is_released = dependency->state == BREAKER_RELEASING &&
                       fmax(dependency->next_start, (double)dependency->held_back_at) + SECOND < (double)keeper->now;
    if (dependency->state != BREAKER_CLOSED && (settings->failures == 0 || is_released))
        close_breaker(dependency, BREAKER_CLOSED);
    if (!dependency->is_note_dirty || dependency->is_note_writing || !keeper_is_calm(keeper))
        return;
    dependency->is_note_dirty = false;
    dependency->is_note_writing = true;
    dependency->change = (NoteChange){.change = make_note, .done = finish_note};
    note_change(keeper_ref(keeper)->engine, keeper->space, BREAKER_TOPIC, dependency->name, &dependency->change);
}

/* When the task is to blame, unless the breaker opens first. */
static int64_t find_blame_time(const Pass *pass)
{
    const Dependency *dependency = pass->gate->dependency;
    if (dependency == NULL || settings_of(dependency)->failures == 0 ||
        dependency->answered_at >= pass->since + SUCCESS_MARGIN)
        return 0;
    return MAX(pass->since, dependency->answered_at > pass->since ? 0 : dependency->failed_at) + DOUBT_PATIENCE;
}

static void judge_doubts(Keeper *keeper)
{
    for (GList *link = keeper->doubts.head; link != NULL;) {
        Pass *pass = link->data;
        link = link->next;
        pass->since = MIN(pass->since, keeper->now);
        const Dependency *dependency = pass->gate->dependency;
        bool is_excused = dependency != NULL && dependency->state == BREAKER_OPEN;
        if (!is_excused && find_blame_time(pass) > keeper->now) {
            keeper_wake_at(keeper, find_blame_time(pass));
            continue;
        }
        g_queue_unlink(&keeper->doubts, &pass->link);
        pass->link.data = NULL;
        engine_insist(keeper->engine, (Command){.kind = COMMAND_JUDGE,
                                                .target.address = pass->id.address,
                                                .step = pass->id.item,
                                                .starts = is_excused});
    }
}

void breakers_work(Keeper *keeper)
{
    FOR_EACH_VALUE (Dependency, dependency, keeper->dependencies)
        tend_breaker(dependency);
    judge_doubts(keeper);
}
