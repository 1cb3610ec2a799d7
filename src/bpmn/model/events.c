/* The definitions of events, each on its own. catchers.c checks how they fit together. */
#include "bpmn/model/reader.h"

#include <string.h>

/* Camunda's activityType for each event in each place. Where there is none, BPMN does not allow the event. */
static const struct {
    const char *tag;
    const char *start;
    const char *catching;
    const char *boundary;
    const char *throwing;
    const char *end;
} EVENTS[] = {
    [EVENT_NONE] = {"", "startEvent", NULL, NULL, "intermediateNoneThrowEvent", "noneEndEvent"},
    [EVENT_MESSAGE] = {"messageEventDefinition", "messageStartEvent", "intermediateMessageCatch", "boundaryMessage",
                       "intermediateMessageThrowEvent", "messageEndEvent"},
    [EVENT_TIMER] = {"timerEventDefinition", "startTimerEvent", "intermediateTimer", "boundaryTimer", NULL, NULL},
    [EVENT_SIGNAL] = {"signalEventDefinition", "signalStartEvent", "intermediateSignalCatch", "boundarySignal",
                      "intermediateSignalThrow", "signalEndEvent"},
    [EVENT_ERROR] = {"errorEventDefinition", "errorStartEvent", NULL, "boundaryError", NULL, "errorEndEvent"},
    [EVENT_ESCALATION] = {"escalationEventDefinition", "escalationStartEvent", NULL, "boundaryEscalation",
                          "intermediateEscalationThrowEvent", "escalationEndEvent"},
    [EVENT_CONDITIONAL] = {"conditionalEventDefinition", "conditionalStartEvent", "intermediateConditional",
                           "boundaryConditional", NULL, NULL},
    [EVENT_LINK] = {"linkEventDefinition", NULL, "intermediateLinkCatch", NULL, NULL, NULL},
    [EVENT_TERMINATE] = {"terminateEventDefinition", NULL, NULL, NULL, NULL, "terminateEndEvent"},
    [EVENT_CANCEL] = {"cancelEventDefinition", NULL, NULL, "cancelBoundaryCatch", NULL, "cancelEndEvent"},
    [EVENT_COMPENSATION] = {"compensateEventDefinition", "compensationStartEvent", NULL, "compensationBoundaryCatch",
                            "intermediateCompensationThrowEvent", "compensationEndEvent"},
};

static const char *const TIMERS[] = {
    [TIMER_DATE] = "timeDate",
    [TIMER_DURATION] = "timeDuration",
    [TIMER_CYCLE] = "timeCycle",
};

static bool throws(const Node *node)
{
    return node->kind == NODE_THROW || node->kind == NODE_END;
}

static void check_literal_time(Reader *reader, const XmlElement *time, TimerKind kind)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    g_autoptr(GError) error = NULL;
    g_autoptr(Text) cycle = NULL;
    int64_t due = 0;
    if (!timer_first(kind, time->text, zone, 0, &due, &cycle, &error))
        reader_refuse(reader, time, "The %s cannot be read. %s", time->name, error->message);
}

void read_timer(Reader *reader, const XmlElement *definition, EventDefinition *event)
{
    event->kind = EVENT_TIMER;
    const XmlElement *time = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(TIMERS); i++) {
        const XmlElement *found = bpmn_child(reader, definition, TIMERS[i], NULL);
        if (found == NULL || found->text[0] == '\0')
            continue;
        if (time != NULL)
            reader_refuse(reader, found, "The timer has both a %s and a %s. Keep one", time->name, found->name);
        time = found;
        event->timer = (TimerKind)i;
    }
    if (time == NULL) {
        reader_refuse(reader, definition,
                      "Timer needs configuration (either timeDate, timeCycle or timeDuration is needed).");
        return;
    }
    event->time = compile_expression(reader, time, time->text);
    if (event->time != NULL && formula_is_literal(event->time))
        check_literal_time(reader, time, event->timer);
}

void read_awaited_message(Reader *reader, const XmlElement *element, EventDefinition *event)
{
    event->kind = EVENT_MESSAGE;
    const char *id = reference_attribute(reader, element, "messageRef");
    const XmlElement *message = reader_element(reader, "message", id);
    const char *name = plain_attribute(reader, message, "name");
    if (id == NULL)
        reader_refuse(reader, element, "The attribute 'messageRef' is required. Choose the message to wait for");
    else if (message == NULL)
        reader_refuse(reader, element, "Invalid 'messageRef': no message with id '%s' is in the file", id);
    else if (name == NULL)
        reader_refuse(reader, element,
                      "Cannot have a message event subscription with an empty or missing name. Name the message '%s'",
                      id);
    event->name = compile_expression(reader, element, name);
}

/* A thrown message is a service task, if it says what sends it. */
static void read_thrown_message(Reader *reader, const XmlElement *definition, Node *node)
{
    if (read_service(reader, definition, node))
        return;
    reader_warn(reader, definition,
                "This event sends no message, because it has no camunda:type, class, delegateExpression or expression");
    node->event.kind = EVENT_NONE;
    node->type = node->kind == NODE_END ? "endEvent" : EVENTS[EVENT_NONE].throwing;
}

static void read_signal(Reader *reader, const XmlElement *definition, Node *node)
{
    const char *id = reference_attribute(reader, definition, "signalRef");
    const XmlElement *signal = reader_element(reader, "signal", id);
    if (id == NULL)
        reader_refuse(reader, definition, "signalEventDefinition does not have required property 'signalRef'");
    else if (signal == NULL)
        reader_refuse(reader, definition, "Could not find signal with id '%s'", id);
    node->event.name = compile_expression(reader, definition, plain_attribute(reader, signal, "name"));
    if (throws(node)) {
        node->event.is_async = camunda_flag(reader, definition, "async", false);
        node->event.payload = read_passed_variables(reader, definition, &node->callee.business_key);
    }
}

/* Gives the error that is referred to, or NULL. */
static const XmlElement *read_error_code(Reader *reader, const XmlElement *definition, EventDefinition *event)
{
    const char *reference = plain_attribute(reader, definition, "errorRef");
    const XmlElement *error = reader_element(reader, "error", reference_attribute(reader, definition, "errorRef"));
    if (reference != NULL && error == NULL)
        reader_warn(reader, definition, "No error has the id '%s', so that id serves as the error code", reference);
    event->kind = EVENT_ERROR;
    event->code = reader_text(reader, error == NULL ? reference : raw_attribute(reader, error, "errorCode"));
    return error;
}

void read_caught_error(Reader *reader, const XmlElement *definition, EventDefinition *event)
{
    read_error_code(reader, definition, event);
    event->code_variable = reader_text(reader, camunda_attribute(reader, definition, "errorCodeVariable"));
    event->message_variable = reader_text(reader, camunda_attribute(reader, definition, "errorMessageVariable"));
}

static void read_thrown_error(Reader *reader, const XmlElement *definition, EventDefinition *event)
{
    const XmlElement *error = read_error_code(reader, definition, event);
    if (error == NULL && event->code == NULL)
        reader_refuse(reader, definition, "'errorRef' attribute is mandatory on error end event. Choose an error");
    else if (error != NULL && plain_attribute(reader, error, "errorCode") == NULL)
        reader_refuse(reader, definition,
                      "'errorCode' is mandatory on errors referenced by throwing error event definitions. Give the "
                      "error '%s' a code",
                      plain_attribute(reader, definition, "errorRef"));
    event->message = compile_expression(reader, definition, camunda_attribute(reader, error, "errorMessage"));
}

static void read_escalation(Reader *reader, const XmlElement *definition, Node *node)
{
    const char *id = reference_attribute(reader, definition, "escalationRef");
    const XmlElement *escalation = reader_element(reader, "escalation", id);
    node->event.code = reader_text(reader, plain_attribute(reader, escalation, "escalationCode"));
    if (id != NULL && escalation == NULL)
        reader_refuse(reader, definition, "The event could not find escalation with id '%s'", id);
    else if (!throws(node))
        node->event.code_variable =
            reader_text(reader, camunda_attribute(reader, definition, "escalationCodeVariable"));
    else if (id == NULL)
        reader_refuse(reader, definition, "escalationEventDefinition does not have required attribute 'escalationRef'");
    else if (node->event.code == NULL)
        reader_refuse(reader, definition, "%s event must have an 'escalationCode'. Give the escalation '%s' one",
                      node->kind == NODE_END ? "An escalation end" : "A throwing escalation", id);
}

static void read_variable_events(Reader *reader, const XmlElement *definition, EventDefinition *event)
{
    g_auto(GStrv) names = split_at_commas(camunda_attribute(reader, definition, "variableEvents"));
    for (char **name = names; *name != NULL; name++) {
        if (strcmp(*name, "create") == 0)
            event->variable_events |= ON_CREATE;
        else if (strcmp(*name, "update") == 0)
            event->variable_events |= ON_UPDATE;
        else if (strcmp(*name, "delete") == 0)
            event->variable_events |= ON_DELETE;
        else
            reader_warn(reader, definition, "The variable event '%s' is ignored. Use create, update or delete", *name);
    }
}

static void read_conditional(Reader *reader, const XmlElement *definition, Node *node)
{
    EventDefinition *event = &node->event;
    event->variable = reader_text(reader, camunda_attribute(reader, definition, "variableName"));
    read_variable_events(reader, definition, event);
    if (node->kind != NODE_START || node->parent->kind != NODE_PROCESS)
        reader->model->has_conditional_events = true;

    const XmlElement *condition = bpmn_child(reader, definition, "condition", NULL);
    if (condition == NULL)
        reader_refuse(reader, definition, "Conditional event must contain an expression for evaluation.");
    event->condition = compile_condition(reader, condition);
    if (event->condition == NULL)
        return;
    g_autoptr(GPtrArray) beans = g_ptr_array_new_with_free_func((GDestroyNotify)text_unref);
    formula_list_beans(event->condition, beans);
    if (beans->len > 0)
        reader_refuse(reader, condition,
                      "A conditional event cannot call the bean %s. Call it in a task, and test that task's result",
                      text_string(beans->pdata[0]));
}

static void read_compensation(Reader *reader, const XmlElement *definition, Node *node)
{
    node->is_scope = throws(node);
    if (throws(node) && !plain_flag(reader, definition, "waitForCompletion", true))
        reader_warn(reader, definition, "waitForCompletion=\"false\" is ignored: the event waits for the compensation");
    if (!throws(node) && plain_attribute(reader, definition, "activityRef") != NULL)
        reader_warn(reader, definition, "The activityRef of an event that catches compensation is ignored");
}

static void read_definition(Reader *reader, const XmlElement *definition, Node *node)
{
    switch (node->event.kind) {
    case EVENT_MESSAGE:
        if (throws(node))
            read_thrown_message(reader, definition, node);
        else
            read_awaited_message(reader, definition, &node->event);
        break;
    case EVENT_TIMER:
        read_timer(reader, definition, &node->event);
        if (node->event.timer == TIMER_CYCLE && (node->interrupts || node->kind == NODE_CATCH))
            reader_warn(reader, definition, "This timeCycle fires once: only non-interrupting timers repeat");
        break;
    case EVENT_SIGNAL:
        read_signal(reader, definition, node);
        break;
    case EVENT_ERROR:
        (throws(node) ? read_thrown_error : read_caught_error)(reader, definition, &node->event);
        break;
    case EVENT_ESCALATION:
        read_escalation(reader, definition, node);
        break;
    case EVENT_CONDITIONAL:
        read_conditional(reader, definition, node);
        break;
    case EVENT_CANCEL:
        node->is_scope = node->kind == NODE_END;
        break;
    case EVENT_COMPENSATION:
        read_compensation(reader, definition, node);
        break;
    case EVENT_NONE:
    case EVENT_LINK:
    case EVENT_TERMINATE:
        break;
    }
}

static const XmlElement *find_definition(Reader *reader, const XmlElement *element, EventKind *kind)
{
    const XmlElement *definition = NULL;
    for (const XmlElement *child = element->first_child; child != NULL; child = child->next) {
        EventKind found = EVENT_NONE;
        for (size_t i = 0; i < G_N_ELEMENTS(EVENTS); i++)
            found = is_bpmn(child, EVENTS[i].tag) ? (EventKind)i : found;
        if (found != EVENT_NONE && definition == NULL) {
            reader_take(reader, child);
            definition = child;
            *kind = found;
        } else if (found != EVENT_NONE) {
            reader_refuse(reader, child, "An event with several definitions cannot run. Make one event for each");
            reader_settle(reader, child);
        }
    }
    return definition;
}

static const char *type_of(const Node *node)
{
    EventKind kind = node->event.kind;
    return node->kind == NODE_START      ? EVENTS[kind].start
           : node->kind == NODE_CATCH    ? EVENTS[kind].catching
           : node->kind == NODE_BOUNDARY ? EVENTS[kind].boundary
           : node->kind == NODE_THROW    ? EVENTS[kind].throwing
                                         : EVENTS[kind].end;
}

/* Whether a start event of this kind may begin the scope that it lies in. */
static bool check_start(Reader *reader, const XmlElement *element, const Node *node)
{
    EventKind kind = node->event.kind;
    NodeKind scope = node->parent->kind;
    if (scope == NODE_EVENT_SUB_PROCESS) {
        if (kind == EVENT_ERROR && !node->interrupts)
            reader_refuse(reader, element, "An error start event of event subprocess must be interrupting");
        if (kind != EVENT_NONE)
            return true;
        reader_refuse(reader, element,
                      "The start event of event subprocess must be of type 'error', 'message', 'timer', 'signal', "
                      "'compensation' or 'escalation', or be conditional");
    } else if (scope == NODE_PROCESS) {
        if (kind != EVENT_ERROR && kind != EVENT_ESCALATION && kind != EVENT_COMPENSATION)
            return true;
        reader_refuse(reader, element, "A process cannot start with a %s. Move the event into an event sub-process",
                      EVENTS[kind].tag);
    } else if (kind == EVENT_NONE) {
        return true;
    } else if (kind == EVENT_ERROR || kind == EVENT_MESSAGE || kind == EVENT_SIGNAL) {
        /* The misspelling is Camunda's, and its clients match it. */
        reader_refuse(reader, element, "%s only allowed on start event if subprocess is an event subprocess",
                      kind == EVENT_SIGNAL ? "signalEventDefintion" : EVENTS[kind].tag);
    } else {
        reader_refuse(reader, element, "%s is not allowed on start event within a subprocess", EVENTS[kind].tag);
    }
    return false;
}

const XmlElement *read_event(Reader *reader, const XmlElement *element, Node *node)
{
    const XmlElement *definition = find_definition(reader, element, &node->event.kind);
    if (node->kind == NODE_BOUNDARY)
        node->interrupts = plain_flag(reader, element, "cancelActivity", true);
    else if (node->kind == NODE_START && node->parent->kind == NODE_EVENT_SUB_PROCESS)
        node->interrupts = plain_flag(reader, element, "isInterrupting", true);

    const char *type = type_of(node);
    if (type == NULL && definition == NULL)
        reader_refuse(reader, element, "Unsupported %s event type: it does not say what it waits for. Give it a type",
                      node->kind == NODE_CATCH ? "intermediate catch" : "boundary");
    else if (type == NULL)
        reader_refuse(reader, definition, "Unsupported event type: a %s cannot be in this %s", definition->name,
                      element->name);
    if (type == NULL)
        node->event.kind = EVENT_NONE;
    if (type == NULL || (node->kind == NODE_START && !check_start(reader, element, node))) {
        reader_settle(reader, definition);
        return NULL;
    }
    node->type = type;
    read_definition(reader, definition, node);
    return definition;
}
