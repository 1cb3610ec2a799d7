/* Incidents: a step that cannot go on until someone retries it. */
#include "core/rules.h"
#include "core/signature.h"
#include "core/tokens.h"

void raise_incident(Stepping *stepping, const Step *step, const char *kind, Incident incident)
{
    if (step != NULL && is_about_to_be_interrupted(stepping->record, step))
        return;
    g_autoptr(Text) kind_text = text_from(kind);
    g_autoptr(Text) signature = incident_signature(incident.message, stepping->record->key);
    incident.kind = kind_text;
    incident.signature = signature;
    if (step == NULL)
        EMIT(stepping, ENTRY_INCIDENT_RAISED, .agent = stepping->command->agent, .incident = incident);
    else
        EMIT(stepping, ENTRY_INCIDENT_RAISED, .step = step->number, .name = step->name, .agent = step->agent,
             .incident = incident);
}

bool is_incident_by(const Step *step, int64_t time)
{
    return step != NULL && step->phase == PHASE_STUCK && (time == 0 || step->since <= time);
}

static bool retry(Stepping *stepping, const Step *step)
{
    if (!is_incident_by(step, stepping->command->not_after))
        return false;
    /* It has no code to run. The engine looks at the record again, and starts another if that is still damaged. */
    bool is_report = text_is(stepping->record->workflow, DAMAGE_WORKFLOW);
    EMIT(stepping, ENTRY_INCIDENT_RETRIED, .step = step->number, .name = step->name, .value = stepping->command->value);
    if (is_report)
        finish_run(stepping, &(Entry){.type = ENTRY_COMPLETED});
    return true;
}

bool rule_retry(Stepping *stepping)
{
    const Record *record = stepping->record;
    if (stepping->command->value != NULL && stepping->command->step <= 0)
        return fail(stepping->error, PAWL_ERROR_INVALID, "a corrected input needs the step of the task that it is for");
    const Step *corrected = stepping->command->value == NULL ? NULL : record_step(record, stepping->command->step);
    if (corrected != NULL && corrected->role != ROLE_NONE &&
        (corrected->role != ROLE_CHILD || corrected->outcome != OUTCOME_NONE))
        return fail(stepping->error, PAWL_ERROR_INVALID,
                    "this step of a BPMN instance has no input to correct: set its variables, and then retry");
    bool has_retried = false;
    if (targets_open_run(stepping) && stepping->command->step != ALL_STEPS) {
        has_retried = retry(stepping, record_step(record, stepping->command->step));
    } else if (targets_open_run(stepping)) {
        /* First, because retrying the code takes its step out of the tree. */
        has_retried = retry(stepping, record_step(record, 0));
        FOR_EACH_NODE (node, record->steps)
            has_retried = retry(stepping, g_tree_node_value(node)) || has_retried;
    }
    return has_retried || fail(stepping->error, PAWL_ERROR_NO_INCIDENT, "there is no incident to retry");
}

/* A modification or a migration may leave it deadlocked, but at another place. */
static bool is_still_there(const Record *record, const Step *deadlock)
{
    const Token *token = record_token(record, deadlock->token);
    return tree_size(record->steps) == 1 && token != NULL && text_equal(token->element, deadlock->element);
}

void watch_for_deadlock(Stepping *stepping)
{
    const Record *record = stepping->record;
    if (record->run.definition == NULL || !record_is_open(record))
        return;
    const Step *earlier = record_step(record, 0);
    if (earlier != NULL && !is_still_there(record, earlier))
        EMIT(stepping, ENTRY_STEP_CANCELLED, .number = 0);
    if (tree_size(record->steps) > 0)
        return;
    const Token *token = record_token(record, ROOT_TOKEN);
    for (const Token *child; (child = record_child(record, token->number, false, 0)) != NULL;)
        token = child;
    g_autoptr(Text) kind = text_from("Deadlock");
    g_autoptr(Text) message = text_printf("%s waits for a token that can no longer come. Modify the instance.",
                                          token->element != NULL ? token->element->data : "The process");
    g_autoptr(Text) signature = incident_signature(message, record->key);
    EMIT(stepping, ENTRY_INCIDENT_RAISED, .token = token->number, .element = token->element,
         .incident = {.kind = kind, .message = message, .signature = signature});
}
