/* Queries and updates: the clients' requests, and the agents' side of them. */
#include "api/connection/session.h"
#include "base/error.h"
#include "engine/talks.h"

typedef struct {
    Call call;
    Talk talk;
} TalkCall;

void handle_answer(Session *session, G_GNUC_UNUSED int64_t number, Fields *fields)
{
    g_autoptr(Text) ticket = fields_text(fields, "the ticket", REQUIRED, input_name);
    g_autoptr(Text) verdict = fields_text(fields, "the verdict", REQUIRED, input_name);
    if (!fields_are_sound(fields) || !input_choice("the verdict", verdict, TALK_VERDICTS, fields->error) ||
        !check_serves(session, fields))
        return;
    /* A bad value is the caller's trouble, and no reason to close the agent's connection. */
    g_autoptr(GError) fault = NULL;
    Fields rest = fields_of(fields_take(fields), &fault);
    bool is_value = text_is(verdict, "value") || text_is(verdict, "error");
    g_autoptr(Text) value = fields_text(&rest, "the result", OPTIONAL, is_value ? input_value : input_message);
    if (fault != NULL) {
        text_unref(verdict);
        verdict = text_from(fault->code == PAWL_ERROR_TOO_LARGE ? "too-large" : "broken");
        value = text_from(fault->message);
    }
    worker_note_answer(session->worker, ticket, verdict, value);
}

static void answer_talk(Call *call, GString *out)
{
    const Talk *talk = &((TalkCall *)call)->talk;
    if (talk->kind != TALK_QUERY) {
        pack_array(out, 3);
        pack_string(out, id_format(&talk->instance).text);
        pack_string(out, update_state_name(talk->state));
    }
    pack_text(out, talk->value);
}

static void clear_talk(Call *call)
{
    talk_clear(&((TalkCall *)call)->talk);
}

static void hurry_talk(Call *call)
{
    talk_hurry(&((TalkCall *)call)->talk);
}

static void finish_talk(Talk *talk)
{
    Call *call = talk->owner;
    call->refusal = g_steal_pointer(&talk->error);
    /* It has been cut short, and another node can wait in its place. */
    if (call->refusal == NULL && talk->kind == TALK_RESULT && talk->state == UPDATE_PENDING && talk->wait == TIME_MAX)
        fail(&call->refusal, PAWL_ERROR_BUSY, "the server has stopped waiting for the update");
    if (call->refusal != NULL)
        call_finish(call);
    else
        finish_read(call, text_size(talk->value));
}

static void start_talk(Call *call)
{
    engine_talk(call->session->engine, &((TalkCall *)call)->talk);
}

static void talk_to(Session *session, int64_t number, Fields *fields, TalkKind kind)
{
    TalkCall *call = call_new(session, number, COMMAND_READ, sizeof *call);
    call->call.answer = answer_talk;
    call->call.clear = clear_talk;
    call->call.start = start_talk;
    call->call.hurry = hurry_talk;
    call->call.request.watches = kind == TALK_RESULT;
    Talk *talk = &call->talk;
    *talk = (Talk){.kind = kind, .done = finish_talk, .owner = call};
    Command *question = &talk->question;
    question->space = text_ref(session->space);
    if (kind != TALK_QUERY)
        question->id = fields_text(fields, "the update's id", REQUIRED, input_command_id);
    fields_target(fields, question);
    call->call.request.command.target = question->target;
    if (kind == TALK_RESULT) {
        talk->wait = fields_duration(fields, "the wait", TIME_MAX);
    } else {
        question->name = fields_text(fields, "the name", kind == TALK_UPDATE ? REQUIRED : OPTIONAL, input_name);
        question->value = fields_text(fields, "the input", OPTIONAL, input_value);
        talk->timeout = fields_duration(fields, "the time-out", TALK_TIMEOUT_DEFAULT);
        if (fields_are_sound(fields) && (talk->timeout <= 0 || talk->timeout > TALK_TIMEOUT_MAX))
            fail(fields->error, PAWL_ERROR_INVALID, "the time-out must be over 0 and at most %" PRId64 " s",
                 TALK_TIMEOUT_MAX / SECOND);
    }
    call_submit(&call->call, fields, text_size(question->value));
}

void handle_query(Session *session, int64_t number, Fields *fields)
{
    talk_to(session, number, fields, TALK_QUERY);
}

void handle_update(Session *session, int64_t number, Fields *fields)
{
    talk_to(session, number, fields, TALK_UPDATE);
}

void handle_update_result(Session *session, int64_t number, Fields *fields)
{
    talk_to(session, number, fields, TALK_RESULT);
}
