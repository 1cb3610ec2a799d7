#include "api/http/commands.h"

#include "api/http/instances/views.h"
#include "core/hints.h"
#include "engine/gates/gates.h"

#include <math.h>

typedef struct {
    Request request;
    Exchange *exchange;
    Answering answering;
    GString *answer;
    GArray *blanks;  /* In it, if it `explains`. */
    GError *no_room; /* Set if the latest look at the run could not be written. */
    bool is_read;
    bool is_open;
    bool has_waited;
} Submission;

Command exchange_command(const Exchange *exchange, CommandKind kind)
{
    Command command = {.kind = kind, .space = text_ref(exchange->space), .trace = text_ref(exchange->trace)};
    if (exchange->idempotency_key != NULL && kind != COMMAND_READ) {
        command.id = text_ref(exchange->idempotency_key);
        command.fingerprint =
            digest(exchange->path, strlen(exchange->path)) ^ digest(exchange->upload->str, exchange->upload->len);
    }
    return command;
}

void exchange_read_start(const Exchange *exchange, const Body *body, Command *command)
{
    command->input = body_value(body, "input");
    command->attributes = body_attributes(body, "attributes");
    command->priority = body_integer(body, "priority", -PRIORITY_MAX, PRIORITY_MAX, 0);
    command->queue = body_text(body, "queue", input_queue);
    if (body_has(body, "startAt") && body_has(body, "delay"))
        fail(body->error, PAWL_ERROR_INVALID, "a start has either \"startAt\" or \"delay\", and cannot have both");
    int64_t delay = (int64_t)ceil(body_number(body, "delay", 0, (double)START_DELAY_MAX / SECOND, 0) * SECOND);
    command->start_at = delay != 0 ? engine_now(exchange->engine) + delay : body_time(body, "startAt");
}

void exchange_aim_start(const Exchange *exchange, Command *command)
{
    if (exchange->error != NULL)
        return;
    bool needs_id = command->key == NULL && command->id == NULL;
    if (needs_id)
        command->id = engine_make_id(exchange->engine);
    command_aim(command);
    /* Nobody can repeat an id that they never saw. */
    if (needs_id)
        g_clear_pointer(&command->id, text_unref);
    /* A job must be possible during an outage, even if a repeat that crosses its beginning or end then starts another.
     */
    if (needs_id || command->record_kind == RECORD_JOB)
        engine_avoid_outage(exchange->engine, &command->target.address);
}

static void look_at_run(Request *request, const Record *record)
{
    Submission *submission = (Submission *)request;
    if (!http_reserve(submission->exchange, text_size(record->run.input) + text_size(record->run.result),
                      &submission->no_room))
        return;
    submission->is_open = record_is_open(record);
    GString *out = g_string_truncate(submission->answer, 0);
    if (submission->blanks != NULL)
        put_instance_with_blanks(out, submission->exchange->engine, record, g_array_set_size(submission->blanks, 0));
    else
        submission->answering.from_run(out, submission->exchange->engine, record);
}

static void submission_free(Submission *submission)
{
    if (submission->answer != NULL)
        g_string_free(submission->answer, TRUE);
    g_clear_pointer(&submission->blanks, g_array_unref);
    g_clear_error(&submission->no_room);
    request_clear(&submission->request);
    g_free(submission);
}

static void send_answer(void *data, const json_t *report)
{
    Submission *submission = data;
    if (submission->blanks != NULL)
        fill_blanks(submission->blanks, submission->answer, submission->exchange->engine, report);
    respond_json(submission->exchange, submission->answering.status, g_steal_pointer(&submission->answer));
    submission_free(submission);
}

static void finish_answer(Submission *submission)
{
    Exchange *exchange = submission->exchange;
    g_autoptr(GPtrArray) lines = submission->blanks == NULL ? NULL : blanks_lines(submission->blanks);
    exchange_cancel_wait(exchange);
    if (lines != NULL)
        gates_report(exchange->engine, exchange->space, lines, send_answer, submission);
    else
        send_answer(submission, NULL);
}

static void stop_waiting(void *data)
{
    Submission *submission = data;
    engine_end_watch(submission->exchange->engine, &submission->request, true);
}

static void wait_for_end(Submission *submission)
{
    Request *request = &submission->request;
    InstanceId id = {request->command.target.address, request->verdict.ordinal};
    request_clear(request);
    request->command = (Command){.kind = COMMAND_READ, .target = id, .follows = true};
    request->watches = true;
    submission->has_waited = true;
    exchange_wait(submission->exchange, submission->answering.wait, stop_waiting, submission);
    engine_submit(submission->exchange->engine, request);
}

static void finish(Request *request)
{
    Submission *submission = (Submission *)request;
    const Answering *answering = &submission->answering;
    const GError *error = request->verdict.error;
    if (submission->no_room != NULL && (submission->is_read || !submission->has_waited)) {
        respond_error(submission->exchange, error != NULL ? error : submission->no_room, NULL);
    } else if (submission->has_waited && (error == NULL || submission->is_open)) {
        /* A failure while waiting must not hide that the command has applied, so the answer is the last one known. */
        finish_answer(submission);
        return;
    } else if (submission->has_waited) {
        respond_error(submission->exchange, error, NULL);
    } else if (error != NULL) {
        InstanceId id = {request->command.target.address, request->verdict.ordinal};
        if (answering->try_again == NULL || !answering->try_again(submission->exchange, &request->command, error))
            respond_error(submission->exchange, error, error->code == PAWL_ERROR_KEY_IN_USE ? &id : NULL);
    } else if (submission->is_open && answering->wait > 0) {
        wait_for_end(submission);
        return;
    } else if (submission->answer->len == 0 && answering->from_verdict == NULL) {
        respond(submission->exchange, answering->from_run != NULL ? MHD_HTTP_NO_CONTENT : answering->status,
                MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT));
    } else {
        if (answering->from_verdict != NULL)
            answering->from_verdict(submission->answer, &request->command, &request->verdict);
        finish_answer(submission);
        return;
    }
    submission_free(submission);
}

void exchange_submit(Exchange *exchange, Command *command, Answering answering)
{
    if (exchange->error != NULL) {
        command_clear(command);
        return;
    }
    Submission *submission = g_new(Submission, 1);
    *submission = (Submission){
        .request = {.command = *command,
                    .may_repeat = true,
                    .inspect = answering.from_run != NULL ? look_at_run : NULL,
                    .done = finish},
        .exchange = exchange,
        .answering = answering,
        .is_read = command->kind == COMMAND_READ,
        .answer = g_string_sized_new(500),
        .blanks = answering.explains ? blanks_new() : NULL,
    };
    *command = (Command){0};
    engine_submit(exchange->engine, &submission->request);
}
