#include "clients.h"

#include "../checker/promises.h"
#include "../checker/truth.h"
#include "bpmn/catalog/changes.h"
#include "bpmn/catalog/policies.h"
#include "bpmn/flow/action.h"
#include "bpmn/value/forms.h"
#include "engine/models/routing.h"

static const char *const WISH_NAMES[WISH_KINDS] = {"deploy", "policy",   "start",  "send", "correlate",
                                                   "pause",  "resume",   "cancel", "kill", "read",
                                                   "result", "complete", "retry"};
static const CommandKind COMMANDS[WISH_KINDS] = {
    [WISH_START] = COMMAND_START,   [WISH_SEND] = COMMAND_SEND,     [WISH_PAUSE] = COMMAND_PAUSE,
    [WISH_RESUME] = COMMAND_RESUME, [WISH_CANCEL] = COMMAND_CANCEL, [WISH_KILL] = COMMAND_KILL,
    [WISH_RETRY] = COMMAND_RETRY};

/* One sending of a wish. */
typedef struct {
    Request request;
    Mail mail;
    Wish *wish;
    Server *node;
    Sighting sighting;
    bool is_answered;
} Try;

static GPtrArray *wishes;
static GPtrArray *tries;

void clients_begin(void)
{
    wishes = kept(g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    tries = kept(g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
}

static const char *describe(const Wish *wish)
{
    return kept(g_strdup_printf("%s %s of order %" PRId64, WISH_NAMES[wish->kind], wish->id->data,
                                wish->order == NULL ? 0 : wish->order->number),
                g_free);
}

static bool has_finished(const Order *order)
{
    const Record *record = truth_record(&order->address);
    return record != NULL && record->run.end != 0;
}

static bool is_reading(const Wish *wish)
{
    return wish->kind == WISH_READ || wish->kind == WISH_RESULT;
}

static void send_once(void *data);

static void take_answer(void *data)
{
    Wish *wish = data;
    if (wish->is_done)
        return;
    wish->is_done = true;
    if (wish->next != NULL)
        wish_after(roll(one_in(2) ? 600 : 20), wish->next);
    if (wish->granted != NULL)
        wish->granted();
    if (wish->order != NULL && one_in(4))
        after(roll(3000), send_once, wish);
}

/* Whether it is an answer that the wish may get, and that ends it. */
static bool is_fair_refusal(const Wish *wish, const GError *error)
{
    switch (wish->kind) {
    case WISH_PAUSE:
    case WISH_RESUME:
    case WISH_CANCEL:
    case WISH_KILL:
        return error->code == PAWL_ERROR_FINISHED && has_finished(wish->order) && wish->answers == 0;
    case WISH_COMPLETE:
    case WISH_RETRY:
        return true;
    default:
        return false;
    }
}

static void note_success(Try *try)
{
    Wish *wish = try->wish;
    const Verdict *verdict = &try->request.verdict;
    if (is_reading(wish)) {
        check_sighting(&wish->order->address, &try->sighting, wish->kind == WISH_RESULT);
        return;
    }
    if (wish->kind == WISH_CORRELATE)
        check_receipt(&wish->order->address, wish->id);
    else
        check_reply(&try->request);
    if (wish->answers++ == 0)
        wish->first_verdict = *verdict;
    else
        NOTE(REPEAT, "that was a repeat");
    REQUIRE(verdict->ordinal == wish->first_verdict.ordinal && verdict->status == wish->first_verdict.status,
            "a repeat of %s gets another answer", describe(wish));
}

static void answer(Try *try, const GError *error)
{
    Wish *wish = try->wish;
    try->is_answered = true;
    if (try->node->is_dead)
        return;
    TRACE("node %" PRId64 " answers %s: %s", try->node->id, describe(wish), error == NULL ? "done" : error->message);
    /* A message may come before its subscription, or while the instance is paused. */
    bool is_early = wish->kind == WISH_CORRELATE || (error != NULL && error->code == PAWL_ERROR_SUSPENDED);
    if (error != NULL && (error_is_passing(error) || is_early)) {
        if (wish->kind == WISH_RESULT && !wish->is_done)
            after(500, send_once, wish);
        return;
    }
    if (error == NULL)
        note_success(try);
    else
        REQUIRE(is_fair_refusal(wish, error), "%s is refused: %s", describe(wish), error->message);
    if (!world.is_stormy || wish->kind == WISH_RESULT || !one_in(10))
        after(latency(), take_answer, wish);
}

static void answer_request(Request *request)
{
    answer((Try *)request, request->verdict.error);
}

static void answer_mail(Mail *mail)
{
    answer((Try *)(void *)((char *)mail - offsetof(Try, mail)), mail->error);
}

static void look(Request *request, const Record *record)
{
    sighting_note(&((Try *)request)->sighting, record);
}

static GArray *variable(const char *name, int64_t value)
{
    const char *json = kept(g_strdup_printf("{\"%s\":%" PRId64 "}", name, value), g_free);
    return variables_from_plain((Fragment){json, strlen(json)});
}

static void attach_models(Command *command)
{
    CatalogChange *change = catalog_change_attach(command, CATALOG_DEPLOY);
    change->upload = upload_new();
    upload_add(change->upload, kept_text(MODEL ".bpmn"), kept_text(MODEL_XML), NULL);
    upload_read(change->upload);
    REQUIRE(change->upload->problems->len == 0, "the model has problems");
}

static void attach_policy(Command *command)
{
    json_auto_t *layers = json_pack("{s{s[{si}]}}", "task/" LIMITED_TASK, "concurrency", "limit", LIMIT);
    catalog_policies_attach(command, EDIT_REPLACE, layers);
}

static void attach_completion(Command *command, const Wish *wish)
{
    command->target = wish->attempt.id;
    Action *action = action_attach(command, ACTION_COMPLETE, (Place){.step = wish->attempt.step});
    action->worker = text_ref(wish->worker);
    action->variables = variable(EXTERNAL_TASK, wish->number);
}

static void address_to_order(Command *command, const Wish *wish)
{
    const Order *order = wish->order;
    command->kind = COMMANDS[wish->kind];
    command->step = wish->kind == WISH_RETRY ? wish->number : 0;
    command->target = (InstanceId){order->address, 1};
    if (wish->kind != WISH_START && wish->kind != WISH_SEND)
        return;
    command->target.ordinal = 0;
    command->record_kind = order->is_task ? RECORD_TASK : RECORD_WORKFLOW;
    command->workflow = text_ref(order->workflow);
    command->key = text_ref(order->key);
    if (wish->kind == WISH_SEND) {
        command->name = text_from(EVENT);
        command->value = event_value(order->number, wish->number);
    } else if (order->is_task) {
        command->input = text_printf("\"%" PRId64 " 1 alone\"", order->number);
    } else {
        command->input = text_printf("{\"order\":%" PRId64 "}", order->number);
    }
}

static void correlate(Try *try, Command command)
{
    const Wish *wish = try->wish;
    Action *action = action_attach(&command, ACTION_CORRELATE, ROOT_PLACE);
    action->name = text_from("paid");
    action->variables = variable(wish->number == 1 ? "deposit" : "balance", wish->order->number);
    try->mail = (Mail){.command = command, .done = answer_mail, .business_key = text_ref(wish->order->key)};
    engine_correlate(try->node->engine, kept(&try->mail, (GDestroyNotify)mail_clear));
}

static void submit(void *data)
{
    Try *try = data;
    const Wish *wish = try->wish;
    g_ptr_array_add(tries, try);
    /* Camunda's clients have no command ids. */
    bool has_id = !is_reading(wish) && wish->kind != WISH_COMPLETE;
    Command command = {.space = text_ref(world.space), .id = has_id ? text_ref(wish->id) : NULL};
    if (wish->kind == WISH_CORRELATE) {
        correlate(try, command);
        return;
    }
    if (wish->kind == WISH_DEPLOY)
        attach_models(&command);
    else if (wish->kind == WISH_POLICY)
        attach_policy(&command);
    else if (wish->kind == WISH_COMPLETE)
        attach_completion(&command, wish);
    else
        address_to_order(&command, wish);
    try->request = (Request){.command = command,
                             .watches = wish->kind == WISH_RESULT,
                             .may_repeat = command.kind != COMMAND_ACT,
                             .inspect = is_reading(wish) ? look : NULL,
                             .done = answer_request};
    try->sighting = sighting_begin(&command.target.address);
    engine_submit(try->node->engine, kept(&try->request, (GDestroyNotify)request_clear));
}

static void send_once(void *data)
{
    Server *node = any_node();
    if (node_serves(node) && !world.is_over)
        node_after(node, latency(), submit, KEPT(Try, .wish = data, .node = node));
}

static bool is_with_a_node(const Wish *wish)
{
    for (guint i = 0; i < tries->len; i++) {
        const Try *try = tries->pdata[i];
        if (try->wish == wish && !try->is_answered && !try->node->is_dead)
            return true;
    }
    return false;
}

/* One that waits for a result has no time limit, so that a watch which is forgotten shows. */
static void insist(void *data)
{
    Wish *wish = data;
    if (wish->kind == WISH_CORRELATE && wish->order->may_be_stopped && has_finished(wish->order))
        wish->is_done = true;
    if (wish->is_done || world.is_over)
        return;
    if (wish->kind != WISH_RESULT || !is_with_a_node(wish))
        send_once(wish);
    if (world.is_stormy && one_in(8))
        send_once(wish);
    after(wish->kind == WISH_RESULT ? 3 * SECOND : 200 + roll(SECOND), insist, wish);
}

void wish_after(int64_t delay, Wish *wish)
{
    g_ptr_array_add(wishes, wish);
    if (wish->id == NULL)
        wish->id = kept(text_printf("wish-%u", wishes->len), (GDestroyNotify)text_unref);
    if (wish->kind == WISH_CANCEL || wish->kind == WISH_KILL)
        wish->order->may_be_stopped = true;
    after(delay, insist, wish);
}

static bool may_wait(const Wish *wish)
{
    return wish->kind == WISH_RESULT && !has_finished(wish->order);
}

const char *clients_find_unfinished(void)
{
    for (guint i = 0; i < wishes->len; i++) {
        const Wish *wish = wishes->pdata[i];
        if (!wish->is_done && !may_wait(wish))
            return describe(wish);
    }
    for (guint i = 0; i < tries->len; i++) {
        const Try *try = tries->pdata[i];
        if (!try->is_answered && !try->node->is_dead && !may_wait(try->wish))
            return describe(try->wish);
    }
    return NULL;
}
