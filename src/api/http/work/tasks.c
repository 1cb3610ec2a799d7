/* Workers over plain HTTP: a poll is a worker that lives for one request. */
#include "api/http/commands.h"
#include "api/http/instances/views.h"
#include "api/http/routes.h"
#include "engine/work/workers.h"

#define LEASE_SECONDS_DEFAULT 30
#define LEASE_SECONDS_MAX 86400
#define TASKS_MAX 1000

typedef struct {
    Exchange *exchange;
    Worker *worker;
    GArray *tasks; /* Of Assignment. */
    size_t bytes;
    bool is_over; /* It takes what is on its way, and waits for nothing else. */
} Poll;

static void add_task(void *owner, const Assignment *assignment)
{
    Poll *poll = owner;
    text_ref(assignment->name);
    text_ref(assignment->trace);
    text_ref(assignment->schedule);
    poll->bytes += text_size(text_ref(assignment->input));
    g_array_append_vals(poll->tasks, assignment, 1);
}

static void put_task(GString *out, const Assignment *assignment)
{
    const AttemptId *attempt = &assignment->attempt;
    g_autoptr(Text) key = text_printf("%s.%" PRId64, id_format(&attempt->id).text, attempt->step);
    g_autoptr(Text) id = text_printf("%s.%" PRId64, key->data, attempt->attempt);
    put_object(out, NULL);
    put_text(out, "id", id);
    put_text(out, "name", assignment->name);
    put_value(out, "input", assignment->input);
    put_int(out, "attempt", attempt->attempt);
    put_text(out, "idempotencyKey", key);
    put_id(out, "instance", &attempt->id);
    maybe_trace(out, assignment->trace);
    if (assignment->schedule != NULL)
        put_value(out, "schedule", assignment->schedule);
    end_object(out);
}

static size_t measure_answer(void *owner)
{
    return ((Poll *)owner)->bytes;
}

/* Claims on several shards end in any order. */
static int compare_tasks(gconstpointer left, gconstpointer right)
{
    const Assignment *a = left;
    const Assignment *b = right;
    return a->priority != b->priority ? COMPARE(b->priority, a->priority) : COMPARE(a->time, b->time);
}

static void answer_if_done(void *owner)
{
    Poll *poll = owner;
    if (poll->tasks->len == 0 && !poll->is_over)
        return;
    worker_close(poll->worker);
    g_array_sort(poll->tasks, compare_tasks);
    GString *out = g_string_sized_new(poll->bytes);
    begin_list(out);
    FOR_EACH_IN (Assignment, task, poll->tasks) {
        put_task(out, task);
        text_unref(task->name);
        text_unref(task->input);
        text_unref(task->trace);
        text_unref(task->schedule);
    }
    end_items(out, NULL);
    end_object(out);
    respond_json(poll->exchange, MHD_HTTP_OK, out);
    g_array_unref(poll->tasks);
    g_free(poll);
}

static void end_poll(void *owner)
{
    Poll *poll = owner;
    poll->is_over = true;
    worker_drain(poll->worker);
    if (!worker_has_offers(poll->worker))
        answer_if_done(poll);
}

static GPtrArray *read_queues(const Body *body)
{
    GPtrArray *queues = g_ptr_array_new_with_free_func((GDestroyNotify)text_unref);
    g_autoptr(GPtrArray) names = body_has(body, "queues") ? body_names(body, "queues") : NULL;
    for (guint i = 0; names != NULL && i < names->len && *body->error == NULL; i++) {
        const Text *name = names->pdata[i];
        input_add_queue(queues, name->data, name->size, body->error);
    }
    return queues;
}

void post_poll(Exchange *exchange)
{
    static const WorkerOps OPS = {.assign = add_task, .backlog = measure_answer, .settled = answer_if_done};
    const Body *body = &exchange->body;
    g_autoptr(GPtrArray) names = body_names(body, "names");
    g_autoptr(GPtrArray) queues = read_queues(body);
    int64_t most = body_integer(body, "max", 1, TASKS_MAX, 1);
    double wait = body_number(body, "wait", 0, WAIT_SECONDS_MAX, 0);
    double lease = body_number(body, "lease", 0.1, LEASE_SECONDS_MAX, LEASE_SECONDS_DEFAULT);
    /* Its tasks may be of any size, and cannot be refused once they are claimed. */
    if (exchange->error != NULL || !http_check_room(exchange, SIZE_MAX, &exchange->error))
        return;
    const Text *key = exchange->idempotency_key;
    g_autoptr(Text) name =
        key == NULL ? text_from("http") : text_printf("http-%" PRIx64, (uint64_t)digest(key->data, key->size));
    Poll *poll = g_new(Poll, 1);
    *poll = (Poll){.exchange = exchange, .tasks = g_array_new(FALSE, FALSE, sizeof(Assignment)), .is_over = wait == 0};
    poll->worker = worker_new(exchange->engine, &OPS, poll, exchange->space, name, (int64_t)(lease * SECOND));
    worker_set_queues(poll->worker, queues);
    for (guint i = 0; i < names->len; i++)
        worker_serve_task(poll->worker, names->pdata[i], NULL);
    worker_add_credit(poll->worker, CREDIT_TASKS, most);
    if (wait < 1)
        worker_be_thorough(poll->worker);
    /* A poll that does not wait still needs an end, in case the server stops before its queues are read. */
    exchange_wait(exchange, wait > 0 ? wait : WAIT_SECONDS_MAX, end_poll, poll);
    if (key != NULL)
        worker_start_again(poll->worker);
    else
        worker_start(poll->worker);
}

static Command report(Exchange *exchange, CommandKind kind)
{
    Command command = exchange_command(exchange, kind);
    g_auto(GStrv) parts = g_strsplit(exchange->id, ".", 4);
    if (g_strv_length(parts) != 3 || !id_parse(parts[0], strlen(parts[0]), &command.target) ||
        !g_ascii_string_to_signed(parts[1], 10, 1, INT64_MAX, &command.step, NULL) ||
        !g_ascii_string_to_signed(parts[2], 10, 1, INT64_MAX, &command.attempt, NULL)) {
        g_autofree char *excerpt = input_excerpt(exchange->id, strlen(exchange->id));
        fail(&exchange->error, PAWL_ERROR_NOT_FOUND, "there is no task \"%s\": use the id that the poll gave", excerpt);
    }
    return command;
}

void post_complete(Exchange *exchange)
{
    Command command = report(exchange, COMMAND_COMPLETE);
    command.value = body_value(&exchange->body, "result");
    exchange_submit(exchange, &command, (Answering){.status = MHD_HTTP_NO_CONTENT});
}

void post_fail(Exchange *exchange)
{
    const Body *body = &exchange->body;
    Command command = report(exchange, COMMAND_FAIL);
    body_require(body, "message");
    command.incident.message = body_text(body, "message", input_message);
    command.incident.stack = body_text(body, "stack", input_stack);
    double pause = body_number(body, "retryAfter", 0, 1e9, -1);
    command.duration = pause < 0 ? RETRY_BY_POLICY : (int64_t)(pause * SECOND);
    bool is_business = body_flag(body, "business");
    if (is_business ? body_has(body, "retryAfter") : body_has(body, "code") || body_has(body, "data")) {
        fail(&exchange->error, PAWL_ERROR_INVALID,
             "\"code\" and \"data\" go with \"business\": true, and \"retryAfter\" does not");
    } else if (is_business) {
        g_autoptr(Text) code = body_text(body, "code", input_name);
        g_autoptr(Text) data = body_value(body, "data");
        command.kind = COMMAND_REJECT;
        command.value = make_business_error(command.incident.message, code, data);
    }
    exchange_submit(exchange, &command, (Answering){.status = MHD_HTTP_NO_CONTENT});
}

static void put_any_cancellation(GString *out, G_GNUC_UNUSED Engine *engine, const Record *record)
{
    if (!record_is_winding_down(record))
        return;
    put_object(out, NULL);
    put_flag(out, "cancelling", true);
    put_value(out, "reason", record->run.cancel_reason);
    end_object(out);
}

void post_heartbeat(Exchange *exchange)
{
    Command command = report(exchange, COMMAND_RENEW);
    exchange_submit(exchange, &command, (Answering){.status = MHD_HTTP_OK, .from_run = put_any_cancellation});
}
