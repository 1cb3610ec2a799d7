/* Ties start events, boundary events and compensation handlers to their scopes, and refuses those that compete. */
#include "bpmn/model/reader.h"

#include <string.h>

/* `group` tells a process's own start events from the events that it waits for while it runs. */
static void check_name(Reader *reader, const Placed *placed, const Node *scope, const char *group)
{
    const EventDefinition *event = &placed->node->event;
    if (event->name == NULL)
        return;
    const char *kind = event->kind == EVENT_MESSAGE ? "message" : "signal";
    const char *name = formula_source(event->name);
    g_autofree char *what = g_strconcat(group, kind, NULL);
    if (!reader_claim(reader, scope, what, name))
        reader_refuse(reader, placed->element,
                      "Cannot have more than one %s event subscription with name '%s' for scope '%s'", kind, name,
                      scope->id->data);
}

static void check_escalation(Reader *reader, const Placed *placed, const Node *scope)
{
    bool is_start = placed->node->kind == NODE_START;
    const char *kind = is_start ? "event subprocess" : "boundary event";
    const char *code = text_string(placed->node->event.code);
    /* One whose reference leads nowhere has been refused, and does not catch all. */
    const char *id = reference_attribute(reader, placed->definition, "escalationRef");
    if (id != NULL && reader_element(reader, "escalation", id) == NULL)
        return;
    bool is_first = reader_claim(reader, scope, kind, "any");
    bool is_first_of_sort = reader_claim(reader, scope, kind, code == NULL ? "all" : "some");
    g_autofree char *with_code = g_strconcat("code ", code, NULL);
    bool is_first_with_code = reader_claim(reader, scope, kind, with_code);
    if (!is_first && is_first_of_sort)
        reader_refuse(reader, placed->element,
                      "The same scope can not contains an escalation %s without escalation code and another one with "
                      "escalation code.",
                      kind);
    else if (!is_first_with_code && code == NULL)
        reader_refuse(reader, placed->element,
                      "The same scope can not contains more than one escalation %s without escalation code.", kind);
    else if (!is_first_with_code)
        reader_refuse(reader, placed->element,
                      "multiple escalation %s%s with the same escalationCode '%s' are not supported on same scope",
                      kind, is_start ? "es" : "s", code);
}

static void add_catcher(Reader *reader, const Placed *placed, Node *host)
{
    placed->node->host = host;
    host->is_scope = true;
    reader_append(reader, &host->catchers, placed->node);
    check_name(reader, placed, host, "");
    if (placed->node->event.kind == EVENT_ESCALATION)
        check_escalation(reader, placed, host);
}

static void connect_process_start(Reader *reader, const Placed *placed, Node *process)
{
    const EventDefinition *event = &placed->node->event;
    check_name(reader, placed, process, "start ");
    if (event->kind == EVENT_MESSAGE && event->name != NULL && !formula_is_literal(event->name))
        reader_refuse(reader, placed->element,
                      "Invalid message name '%s': expressions in the message start event name are not allowed!",
                      formula_source(event->name));
    if (event->condition != NULL && !reader_claim(reader, process, "condition", formula_source(event->condition)))
        reader_refuse(reader, placed->element,
                      "Cannot have more than one conditional event subscription with the same condition '%s'",
                      formula_source(event->condition));
    if (event->kind != EVENT_NONE && event->kind != EVENT_TIMER)
        return;
    if (process->start == NULL)
        process->start = placed->node;
    else
        reader_refuse(reader, placed->element,
                      "multiple none start events or timer start events not supported on process definition: '%s' is "
                      "one already",
                      process->start->id->data);
}

static void connect_start(Reader *reader, const Placed *placed)
{
    Node *scope = (Node *)placed->node->parent;
    if (scope->kind == NODE_PROCESS) {
        connect_process_start(reader, placed, scope);
        return;
    }
    if (scope->start != NULL) {
        reader_refuse(reader, placed->element, "multiple start events not supported for subprocess '%s'",
                      scope->id->data);
        return;
    }
    scope->start = placed->node;
    if (scope->kind != NODE_EVENT_SUB_PROCESS)
        return;
    Node *host = (Node *)scope->parent;
    if (placed->node->event.kind != EVENT_COMPENSATION) {
        add_catcher(reader, placed, host);
        return;
    }
    if (host->kind == NODE_PROCESS)
        reader_refuse(reader, placed->element,
                      "An event subprocess with compensation start event is only supported for embedded subprocess");
    else if (host->compensator != NULL)
        reader_refuse(reader, placed->element,
                      "multiple event subprocesses with compensation start event are not supported on the same scope");
    scope->is_for_compensation = true;
    host->compensator = scope;
    placed->node->host = host;
}

static void check_attachment(Reader *reader, const Placed *placed, const Node *activity)
{
    EventKind kind = placed->node->event.kind;
    bool can_escalate =
        has_inner_flow(activity->kind) || activity->kind == NODE_CALL || activity->kind == NODE_USER_TASK;
    if (kind == EVENT_ESCALATION && !can_escalate)
        reader_refuse(
            reader, placed->element,
            "An escalation boundary event should only be attached to a subprocess, a call activity or an user "
            "task");
    else if (kind == EVENT_CANCEL && activity->kind != NODE_TRANSACTION)
        reader_refuse(reader, placed->element,
                      "A boundary event with cancelEventDefinition only supported on transaction subprocesses");
    else if (kind == EVENT_CANCEL && !reader_claim(reader, activity, "cancel", ""))
        reader_refuse(reader, placed->element,
                      "multiple boundary events with cancelEventDefinition not supported on same transaction");
    else if (kind == EVENT_COMPENSATION && !reader_claim(reader, activity, "compensation", ""))
        reader_refuse(reader, placed->element,
                      "multiple boundary events with compensateEventDefinition not supported on same activity");
}

static void connect_boundary(Reader *reader, const Placed *placed)
{
    const char *id = reference_attribute(reader, placed->element, "attachedToRef");
    Node *activity = node_in_scope(reader, placed->node->parent, id);
    if (activity == NULL || !is_activity_kind(activity->kind) || activity->is_for_compensation) {
        reader_refuse(reader, placed->element,
                      "Invalid reference in boundary event: its attachedToRef, '%s', must be an activity in the same "
                      "scope, and no compensation handler",
                      or_null(id));
        return;
    }
    check_attachment(reader, placed, activity);
    if (placed->node->event.kind == EVENT_COMPENSATION)
        placed->node->host = activity;
    else
        add_catcher(reader, placed, outer_node(activity));
}

/* Only an association from a compensation boundary event matters. */
static void connect_association(Reader *reader, const XmlElement *association)
{
    const char *source_id = or_null(reference_attribute(reader, association, "sourceRef"));
    const char *target_id = or_null(reference_attribute(reader, association, "targetRef"));
    bool has_source = g_hash_table_contains(reader->elements, source_id);
    if (!has_source || !g_hash_table_contains(reader->elements, target_id)) {
        reader_refuse(reader, association, "Invalid reference %s '%s' of association element: nothing has that id",
                      has_source ? "targetRef" : "sourceRef", has_source ? target_id : source_id);
        return;
    }
    const Node *event = g_hash_table_lookup(reader->nodes, source_id);
    if (event == NULL || event->kind != NODE_BOUNDARY || event->event.kind != EVENT_COMPENSATION ||
        event->host == NULL || !g_hash_table_contains(reader->nodes, target_id))
        return;
    Node *activity = (Node *)event->host;
    Node *handler = node_in_scope(reader, event->parent, target_id);
    if (handler == NULL || !handler->is_for_compensation || handler->kind == NODE_EVENT_SUB_PROCESS)
        reader_refuse(reader, association,
                      "A compensation boundary catch must be connected to element with isForCompensation=true in its "
                      "own scope, but '%s' leads to '%s'",
                      source_id, target_id);
    else if (activity->compensator != NULL && activity->compensator->kind == NODE_EVENT_SUB_PROCESS)
        reader_refuse(reader, association,
                      "A compensation boundary event and event subprocess with compensation start event are not "
                      "supported on the same scope: '%s' has '%s' and '%s'",
                      activity->id->data, source_id, activity->compensator->id->data);
    else if (activity->compensator != NULL && activity->compensator != outer_node(handler))
        reader_refuse(reader, association,
                      "The event '%s' leads to two compensation handlers. Join them in a sub-process", source_id);
    else
        activity->compensator = outer_node(handler);
}

/* An event sub-process may also compensate the activities around it. */
static void connect_thrown_compensation(Reader *reader, const Placed *placed)
{
    const char *id = reference_attribute(reader, placed->definition, "activityRef");
    if (id == NULL)
        return;
    const Node *scope = placed->node->parent;
    Node *activity = node_in_scope(reader, scope, id);
    if (activity == NULL && scope->kind == NODE_EVENT_SUB_PROCESS) {
        scope = scope->parent;
        activity = node_in_scope(reader, scope, id);
    }
    if (activity == NULL)
        reader_refuse(reader, placed->definition,
                      "Invalid attribute value for 'activityRef': no activity with id '%s' in scope '%s'", id,
                      scope->id->data);
    else
        placed->node->event.compensated = outer_node(activity);
}

/* The checks that need all catchers to be in place. */
static void check_event(Reader *reader, const Placed *placed)
{
    const Node *node = placed->node;
    if (node->kind == NODE_CATCH && node->host != NULL)
        check_name(reader, placed, node->host, "");
    if (node->kind == NODE_RECEIVE_TASK)
        check_name(reader, placed, node, "");
    if ((node->kind == NODE_THROW || node->kind == NODE_END) && node->event.kind == EVENT_COMPENSATION)
        connect_thrown_compensation(reader, placed);
    if (node->kind == NODE_BOUNDARY && node->event.kind == EVENT_COMPENSATION && node->host != NULL &&
        node->host->compensator == NULL)
        reader_warn(reader, placed->element, "This event compensates nothing: no association leads to a handler");
    if (node->kind == NODE_END && node->event.kind == EVENT_CANCEL && node->parent->kind != NODE_TRANSACTION)
        reader_refuse(reader, placed->element,
                      "An end event with cancelEventDefinition only supported inside transaction subprocess");
    else if (node->kind == NODE_END && node->event.kind == EVENT_CANCEL &&
             reader_claim(reader, node->parent, "cancel", ""))
        reader_warn(reader, placed->element, "This event fails, because its transaction has no cancel boundary event");
}

void connect_catchers(Reader *reader)
{
    const Placed *first = (const Placed *)reader->placed->data;
    const Placed *end = first + reader->placed->len;
    Node *process = first->node;
    const Node *start = NULL;
    size_t starts = 0;
    for (const Placed *placed = first; placed < end; placed++) {
        if (placed->node->kind != NODE_START)
            continue;
        connect_start(reader, placed);
        if (placed->node->parent == process) {
            start = placed->node;
            starts++;
        }
    }
    if (starts == 1)
        process->start = start;
    for (const Placed *placed = first; placed < end; placed++) {
        if (placed->node->kind == NODE_BOUNDARY)
            connect_boundary(reader, placed);
    }
    for (const Placed *placed = first; placed < end; placed++) {
        FOR_EACH_BPMN (association, reader, placed->element, "association")
            connect_association(reader, association);
    }
    for (const Placed *placed = first; placed < end; placed++)
        check_event(reader, placed);
}
