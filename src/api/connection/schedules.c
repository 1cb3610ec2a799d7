/* The request about schedules, whose body and result are the JSON of /v1. */
#include "api/schedules/schedules.h"

#include "api/connection/session.h"
#include "api/http/listing.h"

typedef struct {
    Call call;
    GString *json;
} ScheduleCall;

static const struct {
    const char *name;
    ScheduleAsking ask;
    const char *fields;
    Need need;
} ACTIONS[] = {
    {"set", schedules_set, SCHEDULE_FIELDS, NEED_CLIENT},
    {"declare", schedules_declare, DECLARATION_FIELDS, NEED_AGENT},
    {"preview", schedules_preview, PREVIEW_FIELDS, NEED_VIEWER},
    {"list", schedules_list, "limit cursor", NEED_VIEWER},
    {"get", schedules_get, NULL, NEED_VIEWER},
    {"delete", schedules_delete, NULL, NEED_CLIENT},
    {"pause", schedules_pause, NULL, NEED_CLIENT},
    {"resume", schedules_resume, NULL, NEED_CLIENT},
    {"run", schedules_run, NULL, NEED_CLIENT},
    {"backfill", schedules_backfill, BACKFILL_FIELDS, NEED_CLIENT},
    {"stopBackfill", schedules_stop_backfill, NULL, NEED_CLIENT},
};

static void write_json(Call *call, GString *out)
{
    pack_string(out, ((ScheduleCall *)call)->json->str);
}

static void clear(Call *call)
{
    GString *json = ((ScheduleCall *)call)->json;
    if (json != NULL)
        g_string_free(json, TRUE);
}

static void answer(void *context, const ScheduleAnswer *answer)
{
    ScheduleCall *asked = context;
    asked->json = answer->json;
    asked->call.answer = asked->json == NULL ? NULL : write_json;
    asked->call.request.verdict.error = answer->error == NULL ? NULL : g_error_copy(answer->error);
    finish_read(&asked->call, asked->json == NULL ? 0 : asked->json->len);
}

void handle_schedule(Session *session, int64_t number, Fields *fields)
{
    g_autoptr(Text) id = fields_text(fields, "the command id", OPTIONAL, input_command_id);
    g_autoptr(Text) action = fields_text(fields, "the action", REQUIRED, input_name);
    g_autoptr(Text) name = fields_text(fields, "the schedule's name", OPTIONAL, input_name);
    g_autoptr(Text) text = fields_text(fields, "the body", OPTIONAL, input_value);
    size_t index = 0;
    while (index < G_N_ELEMENTS(ACTIONS) && !text_is(action, ACTIONS[index].name))
        index++;
    if (fields_are_sound(fields) && index == G_N_ELEMENTS(ACTIONS))
        fail(fields->error, PAWL_ERROR_INVALID, "a schedule has no action \"%s\"", action->data);
    if (!fields_are_sound(fields) || !caller_check(session->caller, ACTIONS[index].need, session->space, fields->error))
        return;
    g_autoptr(GError) error = NULL;
    g_auto(Body) body = {0};
    ScheduleCall *asked = call_new(session, number, COMMAND_ACT, sizeof *asked);
    asked->call.clear = clear;
    call_begin(&asked->call, text_size(text));
    if (ACTIONS[index].need == NEED_CLIENT) {
        g_autofree char *act = g_strconcat("schedule.", action->data, NULL);
        call_audit(&asked->call, act, text_string(name));
    }
    if (body_parse(&body, text_string(text), text_size(text), ACTIONS[index].fields, &error)) {
        bool is_list = ACTIONS[index].ask == schedules_list;
        g_autoptr(Text) cursor = body_text(&body, "cursor", input_key);
        ACTIONS[index].ask(&(ScheduleQuestion){
            .engine = session->engine,
            .space = session->space,
            .id = id,
            .name = name,
            .body = &body,
            .limit = is_list ? (size_t)body_integer(&body, "limit", 1, PAGE_ITEMS_MAX, PAGE_ITEMS_DEFAULT) : 0,
            .cursor = cursor,
            .answer = answer,
            .context = asked,
        });
    }
    if (error != NULL)
        answer(asked, &(ScheduleAnswer){.error = error});
}
