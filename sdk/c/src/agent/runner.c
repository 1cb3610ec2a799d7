#include "agent/runner.h"

#include "agent/attempt.h"
#include "agent/catalog.h"
#include "agent/decider.h"
#include "agent/pool.h"
#include "errors.h"

static const char CANCELLING[] = "cancelling";
static const char STOPPING[] = "stopping";

struct Runner {
    pawl_agent *agent;
    Pool *pool;
    uv_async_t bell;
    GQueue held;
    GQueue accepted;
    size_t running; /* An aborted attempt counts until its function returns, since it has a thread. */
};

static void forget(pawl_task *task)
{
    g_queue_unlink(&task->runner->held, &task->held_link);
    attempt_free(task);
}

static void on_reported(void *data, G_GNUC_UNUSED const msgpack_object *result, const pawl_error *error)
{
    pawl_task *task = data;
    int status = error == NULL ? 0 : error_http_status(error);
    if (task->end == ATTEMPT_FAILED || (status != 400 && status != 413)) {
        forget(task);
        return;
    }
    attempt_spoil(task, error->message);
    connection_request(task->runner->agent->connection, attempt_report(task), REPEAT_ALWAYS, on_reported, task);
}

static void report(Runner *runner, pawl_task *task)
{
    pawl_agent *agent = runner->agent;
    bool has_outcome = task->end == ATTEMPT_COMPLETED || task->end == ATTEMPT_REJECTED;
    /* One that a stop has cut off is no failure. It runs again when the lease ends. */
    if (!has_outcome && (task->is_written_off || (task->end == ATTEMPT_FAILED && task->abort_reason == STOPPING))) {
        forget(task);
        return;
    }
    if (task->end == ATTEMPT_FAILED && task->abort_reason != CANCELLING)
        say(agent, "task %s of %s failed on attempt %d: %s", task->definition->name, text_string(task->id),
            task->attempt, task->value->data);
    connection_request(agent->connection, attempt_report(task), REPEAT_ALWAYS, on_reported, task);
    /* Whether the result of an aborted attempt still counts is for the server to say. */
    if (has_outcome && task->abort_reason == NULL)
        decider_offer(agent->decider, task->id,
                      &(Item){
                          .ref = task->step,
                          .status = task->end == ATTEMPT_COMPLETED ? STATUS_VALUE : STATUS_ERROR,
                          .time = server_time(agent),
                          .attempt = task->attempt,
                          .value = task->value,
                      });
}

static void on_done(uv_async_t *bell)
{
    Runner *runner = bell->data;
    GQueue done = pool_take_done(runner->pool);
    runner->running -= done.length;
    /* Ahead of the reports, so that the workflows' next tasks are claimed in the same commit. */
    give_credit(runner->agent, done.length, 0);
    for (GList *link; (link = g_queue_pop_head_link(&done)) != NULL;) {
        pawl_task *task = link->data;
        task->is_running = false;
        report(runner, task);
    }
}

Runner *runner_new(pawl_agent *agent, pawl_error **error)
{
    g_autofree Runner *runner = g_new(Runner, 1);
    *runner = (Runner){.agent = agent, .bell.data = runner};
    runner->pool = pool_new((size_t)agent->concurrency, attempt_run, &runner->bell, error);
    if (runner->pool == NULL)
        return NULL;
    uv_async_init(&agent->loop, &runner->bell, on_done);
    return g_steal_pointer(&runner);
}

static void runner_free(uv_handle_t *bell)
{
    g_free(bell->data);
}

void runner_close(Runner *runner)
{
    runner_abort_all(runner);
    runner_flush(runner);
    GQueue done;
    pool_free(runner->pool, &done);
    for (GList *link; (link = g_queue_pop_head_link(&done)) != NULL;)
        forget(link->data);
    uv_close((uv_handle_t *)&runner->bell, runner_free);
}

void runner_accept(Runner *runner, const msgpack_object *message)
{
    pawl_agent *agent = runner->agent;
    bool is_taken = !agent->is_stopping && !agent->is_drained;
    /* Without a definition it does not start, and so is released. */
    pawl_task *task = attempt_new(is_taken ? catalog_find(agent->catalog.tasks, field(message, 4)) : NULL, message);
    task->runner = runner;
    task->is_running = true;
    runner->running++;
    g_queue_push_tail_link(&runner->held, &task->held_link);
    g_queue_push_tail_link(&runner->accepted, &task->pool_link);
}

void runner_flush(Runner *runner)
{
    if (runner->accepted.length > 0)
        pool_add(runner->pool, &runner->accepted);
}

void runner_abort(Runner *runner, const msgpack_object *message)
{
    static const char *const REASONS[] = {CANCELLING, "timeout", "killed", "cancelled", "lost"};
    size_t reason = 0;
    while (reason + 1 < G_N_ELEMENTS(REASONS) && !unpack_is(field(message, 4), REASONS[reason]))
        reason++;
    g_autoptr(Text) id = field_text(message, 1);
    int64_t step = field_int(message, 2);
    int64_t attempt = field_int(message, 3);
    for (GList *link = runner->held.head; link != NULL; link = link->next) {
        pawl_task *task = link->data;
        if (task->is_running && task->step == step && task->attempt == attempt && text_equal(task->id, id)) {
            task->is_written_off |= REASONS[reason] != CANCELLING;
            attempt_abort(task, REASONS[reason]);
        }
    }
}

void runner_abort_all(Runner *runner)
{
    for (GList *link = runner->held.head; link != NULL; link = link->next) {
        pawl_task *task = link->data;
        if (task->is_running && task->abort_reason == NULL)
            attempt_abort(task, STOPPING);
    }
}

size_t runner_running(const Runner *runner)
{
    return runner->running;
}

bool runner_is_idle(const Runner *runner)
{
    return runner->held.length == 0;
}

void runner_pack_holding(const Runner *runner, GString *out)
{
    size_t place = pack_array_begin(out);
    size_t count = 0;
    for (const GList *link = runner->held.head; link != NULL; link = link->next) {
        const pawl_task *task = link->data;
        if (task->is_written_off)
            continue;
        pack_array(out, 3);
        pack_text(out, task->id);
        pack_int(out, task->step);
        pack_int(out, task->attempt);
        count++;
    }
    pack_array_end(out, place, count);
}
