/* A test's connection says when the test has nothing left to do but wait. Once the engine is quiet too, one thing
 * happens: sleeps end, or waits that are hopeless are refused, or the clock jumps. A reply voids what the connection
 * has said, so the test always gets to act at the time at which it has learnt something. */
#include "api/connection/sandbox/clock.h"

#include "api/connection/sandbox/stalls.h"
#include "api/connection/session.h"
#include "base/error.h"
#include "base/times.h"
#include "engine/outlook.h"

#define STATUS_CONFLICT 409
/* For how long a task that has been aborted holds the clock while it is said to rest. */
#define ABORT_PATIENCE (2 * SECOND)

typedef struct {
    AttemptId attempt;
    int64_t forget_at;
} RecentAbort;

typedef struct {
    Call call;
    int64_t until;
    bool is_of_task;
} Sleep;

/* What all connections have said and wait for. */
typedef struct {
    GArray *resting;
    GPtrArray *sleeps;
    GPtrArray *results;
    bool wants_time;
    bool test_sleeps;
    int64_t next_waking;
} Waits;

static void waits_clear(Waits *waits)
{
    g_array_unref(waits->resting);
    g_ptr_array_unref(waits->sleeps);
    g_ptr_array_unref(waits->results);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Waits, waits_clear)

void session_tell_time(Session *session)
{
    pack_int(session_begin(session, "clock", 1), session->sessions->clock->now);
}

static void answer_sleep(Call *call, GString *out)
{
    pack_int(out, call->session->sessions->clock->now);
}

static void finish_sleep(void *call)
{
    call_finish(call);
}

static void hurry_sleep(Call *call)
{
    engine_after(call->session->engine, 0, finish_sleep, call);
}

void handle_sleep(Session *session, int64_t number, Fields *fields)
{
    int64_t now = session->sessions->clock->now;
    int64_t duration = fields_duration(fields, "the duration", 0);
    bool is_of_task = fields_flag(fields, "whether a task sleeps");
    if (fields_are_sound(fields) && duration > VIRTUAL_TIME_MAX - now)
        fail(fields->error, PAWL_ERROR_INVALID, "the virtual clock ends at %s", time_format(VIRTUAL_TIME_MAX).text);
    if (!fields_are_sound(fields))
        return;
    Sleep *sleep = call_new(session, number, COMMAND_READ, sizeof *sleep);
    sleep->until = now + duration;
    sleep->is_of_task = is_of_task;
    sleep->call.request.watches = true;
    sleep->call.answer = answer_sleep;
    sleep->call.hurry = hurry_sleep;
    call_begin(&sleep->call, 0);
}

void handle_idle(Session *session, G_GNUC_UNUSED int64_t number, Fields *fields)
{
    int64_t unanswered = fields_int(fields, "the count of unanswered requests", 0, INT64_MAX);
    session->wants_time = fields_flag(fields, "whether the test waits");
    g_clear_pointer(&session->resting, g_array_unref);
    session->resting = g_array_new(FALSE, FALSE, sizeof(AttemptId));
    for (Fields list = fields_list(fields, "the resting tasks"); list.left > 0 && fields_are_sound(fields);) {
        Fields each = fields_list(&list, "each resting task");
        AttemptId attempt = read_attempt(&each);
        g_array_append_val(session->resting, attempt);
    }
    session->is_idle = unanswered == session->calls.length;
}

void sessions_note_abort(Sessions *sessions, const AttemptId *attempt)
{
    RecentAbort abort = {*attempt, g_get_monotonic_time() / 1000 + ABORT_PATIENCE};
    if (sessions->clock != NULL)
        g_queue_push_tail(&sessions->aborts, g_memdup2(&abort, sizeof abort));
}

/* Whether the kit has yet to hear of one. Its task should do so at the time at which it happened. */
static bool has_unheard_abort(Sessions *sessions, const GArray *resting)
{
    for (const RecentAbort *oldest;
         (oldest = g_queue_peek_head(&sessions->aborts)) != NULL && oldest->forget_at <= g_get_monotonic_time() / 1000;)
        g_free(g_queue_pop_head(&sessions->aborts));
    FOR_EACH_IN (AttemptId, each, resting) {
        FOR_EACH_LINK (link, &sessions->aborts) {
            const AttemptId *aborted = &((const RecentAbort *)link->data)->attempt;
            if (each->step == aborted->step && each->attempt == aborted->attempt &&
                each->id.ordinal == aborted->id.ordinal && address_equal(&each->id.address, &aborted->id.address))
                return true;
        }
    }
    return false;
}

void sessions_prepare_turn(Sessions *sessions)
{
    engine_prepare_outlook(sessions->engine);
    /* A debugger may hold an agent for any time. */
    FOR_EACH_LINK (link, &sessions->open) {
        const Session *session = link->data;
        if (session->worker != NULL)
            worker_heard(session->worker);
    }
}

/* Returns false if the connection is busy. */
static bool add_waits(Waits *waits, const Session *session)
{
    if (session->calls.length > session->watches || (session->resting != NULL && !session->is_idle))
        return false;
    if (session->resting == NULL)
        return true;
    waits->wants_time |= session->wants_time;
    g_array_append_vals(waits->resting, session->resting->data, session->resting->len);
    FOR_EACH_LINK (link, &session->calls) {
        Call *call = link->data;
        g_ptr_array_add(call->hurry == hurry_sleep ? waits->sleeps : waits->results, call);
        if (call->hurry == hurry_sleep) {
            waits->next_waking = MIN(waits->next_waking, ((Sleep *)call)->until);
            waits->test_sleeps |= !((Sleep *)call)->is_of_task;
        }
    }
    return true;
}

/* The test's own end one at a time, oldest first, so that each finds done what the one before it has set going. */
static bool wake(const Waits *waits, int64_t now, bool is_of_task)
{
    g_autoptr(GPtrArray) due = g_ptr_array_new_with_free_func(finish_sleep);
    for (guint i = 0; i < waits->sleeps->len && (is_of_task || due->len == 0); i++) {
        Sleep *sleep = waits->sleeps->pdata[i];
        if (sleep->until <= now && sleep->is_of_task == is_of_task)
            g_ptr_array_add(due, sleep);
    }
    return due->len > 0;
}

/* `obstacle` is why time will not help, or NULL if only an incident is a reason. */
static bool refuse(Call *call, const char *obstacle)
{
    Stall stall = stall_find(call->session->engine, &call->request.command.target.address, obstacle);
    g_autofree char *message = stall.message;
    if (message == NULL)
        return false;
    session_refuse(call->session, call->number, STATUS_CONFLICT, stall.is_stuck ? "stuck" : "stalled", message,
                   &stall.culprit);
    call->is_refused = true;
    call->session->is_idle = false;
    call_hurry(call);
    return true;
}

/* One at a time: the test may do something about it. */
static bool refuse_one(const Waits *waits, const VirtualClock *clock, bool has_incidents, int64_t next)
{
    for (guint i = 0; has_incidents && i < waits->results->len; i++) {
        if (refuse(waits->results->pdata[i], NULL))
            return true;
    }
    for (guint i = 0; i < waits->results->len; i++) {
        Call *call = waits->results->pdata[i];
        g_autofree char *obstacle = next == TIME_MAX ? g_strdup("can go no further, since nothing is due")
                                    : next > VIRTUAL_TIME_MAX
                                        ? g_strdup("can go no further, since the virtual clock ends in 2109")
                                    : call->jumps++ >= clock->jumps_max
                                        ? g_strdup_printf("has not ended after %" PRId64
                                                          " jumps of the clock, to %s. If no loop or schedule is to "
                                                          "blame, allow the kit more jumps",
                                                          clock->jumps_max, time_format(clock->now).text)
                                        : NULL;
        if (obstacle != NULL && refuse(call, obstacle))
            return true;
    }
    return false;
}

bool sessions_pass_time(Sessions *sessions)
{
    VirtualClock *clock = sessions->clock;
    g_auto(Waits) waits = {g_array_new(FALSE, FALSE, sizeof(AttemptId)), g_ptr_array_new(), g_ptr_array_new(),
                           .next_waking = TIME_MAX};
    FOR_EACH_LINK (link, &sessions->open) {
        if (!add_waits(&waits, link->data))
            return false;
    }
    bool is_waited_for = waits.wants_time && waits.sleeps->len + waits.results->len > 0;
    if (sessions->is_stopping || (!is_waited_for && waits.next_waking > clock->now) ||
        has_unheard_abort(sessions, waits.resting))
        return false;
    Outlook outlook = engine_outlook(sessions->engine, waits.resting);
    if (!outlook.is_quiet)
        return false;
    /* Tasks go first, so that a test that wakes finds done all that was due. */
    if (wake(&waits, clock->now, true) || wake(&waits, clock->now, false))
        return true;
    int64_t next = MAX(MIN(outlook.next_due, waits.next_waking), clock->now + 1);
    /* A test that sleeps may still do something about an instance that is stuck. */
    if (!waits.test_sleeps && refuse_one(&waits, clock, outlook.has_incidents, next))
        return true;
    if (next > VIRTUAL_TIME_MAX)
        return false;
    clock->now = next;
    FOR_EACH_LINK (link, &sessions->open)
        session_tell_time(link->data);
    return true;
}
