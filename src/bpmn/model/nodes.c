/* The nodes of a process, each on its own. The XML's depth bounds the recursion. */
#include "base/limits.h"
#include "bpmn/model/reader.h"

#include <string.h>

#define BODY_SUFFIX "#multiInstanceBody"

typedef struct {
    const char *tag;
    NodeKind kind;
    const char *refusal;
} NodeTag;

static const NodeTag TAGS[] = {
    {"serviceTask", NODE_SERVICE_TASK, NULL},
    {"sendTask", NODE_SERVICE_TASK, NULL},
    {"scriptTask", NODE_SERVICE_TASK, NULL},
    {"businessRuleTask", NODE_SERVICE_TASK, NULL},
    {"userTask", NODE_USER_TASK, NULL},
    {"receiveTask", NODE_RECEIVE_TASK, NULL},
    {"task", NODE_TASK, NULL},
    {"manualTask", NODE_TASK, NULL},
    {"callActivity", NODE_CALL, NULL},
    {"subProcess", NODE_SUB_PROCESS, NULL},
    {"transaction", NODE_TRANSACTION, NULL},
    {"exclusiveGateway", NODE_EXCLUSIVE, NULL},
    {"parallelGateway", NODE_PARALLEL, NULL},
    {"inclusiveGateway", NODE_INCLUSIVE, NULL},
    {"eventBasedGateway", NODE_EVENT_GATEWAY, NULL},
    {"startEvent", NODE_START, NULL},
    {"intermediateCatchEvent", NODE_CATCH, NULL},
    {"boundaryEvent", NODE_BOUNDARY, NULL},
    {"intermediateThrowEvent", NODE_THROW, NULL},
    {"endEvent", NODE_END, NULL},
    /* These still become nodes, so that their flows add no problems of their own. */
    {"complexGateway", NODE_TASK, "A complex gateway cannot run. Use inclusive, exclusive or parallel gateways"},
    {"adHocSubProcess", NODE_SUB_PROCESS, "An ad-hoc sub-process cannot run. Use a sub-process with sequence flows"},
};

Node *outer_node(Node *node)
{
    return node->parent != NULL && node->parent->kind == NODE_MULTI_INSTANCE ? (Node *)node->parent : node;
}

Node *node_in_scope(const Reader *reader, const Node *scope, const char *id)
{
    Node *node = id == NULL ? NULL : g_hash_table_lookup(reader->nodes, id);
    return node != NULL && outer_node(node)->parent == scope ? node : NULL;
}

const char *read_id(Reader *reader, const XmlElement *element)
{
    const char *id = raw_attribute(reader, element, "id");
    if (id == NULL)
        return NULL;
    bool is_name = id[0] != '\0' && strchr("0123456789-.", id[0]) == NULL;
    for (const char *c = id; *c != '\0'; c++)
        is_name &= g_ascii_isalnum(*c) || strchr("_-.", *c) != NULL || (guchar)*c > 0x7F;
    if (!is_name)
        reader_refuse(reader, element,
                      "The id '%s' is not valid. Use letters, digits, '_', '-' and '.', and begin with a letter or '_'",
                      id);
    if (strlen(id) <= NAME_BYTES_MAX)
        return id;
    reader_refuse(reader, element, "An id may have at most %zu bytes", NAME_BYTES_MAX);
    return "";
}

static Node *add_node(Reader *reader, const XmlElement *element, Node *parent, NodeKind kind, const char *id)
{
    Node *node = READER_NEW(reader, Node);
    node->kind = kind;
    node->id = reader_text(reader, id);
    node->line = element->line;
    node->parent = parent;
    reader_append(reader, &parent->children, node);
    g_hash_table_insert(reader->model->nodes, text_ref(node->id), node);
    return node;
}

static void read_async(Reader *reader, const XmlElement *element, Node *node)
{
    bool is_async = camunda_flag(reader, element, "async", false);
    node->is_async_before = camunda_flag(reader, element, "asyncBefore", false) || is_async;
    node->is_async_after = camunda_flag(reader, element, "asyncAfter", false);
    node->retry_cycle = compile_retry_cycle(reader, element);
}

static void read_loop(Reader *reader, const XmlElement *element, Node *body)
{
    Loop *loop = &body->loop;
    loop->is_sequential = plain_flag(reader, element, "isSequential", false);
    const XmlElement *cardinality = bpmn_child(reader, element, "loopCardinality", NULL);
    if (cardinality != NULL && cardinality->text[0] == '\0')
        reader_refuse(reader, cardinality, "The loopCardinality must be defined for '%s'. Fill it in, or remove it",
                      body->id->data);
    else if (cardinality != NULL)
        loop->cardinality = compile_expression(reader, cardinality, cardinality->text);
    const XmlElement *completion = bpmn_child(reader, element, "completionCondition", NULL);
    loop->completion = compile_condition(reader, completion);

    const XmlElement *input = bpmn_child(reader, element, "loopDataInputRef", NULL);
    const char *collection =
        input != NULL && input->text[0] != '\0' ? input->text : camunda_attribute(reader, element, "collection");
    if (collection != NULL && strchr(collection, '{') != NULL)
        loop->collection = compile_expression(reader, element, collection);
    else
        loop->collection_variable = reader_text(reader, collection);
    const char *variable = plain_attribute(reader, bpmn_child(reader, element, "inputDataItem", NULL), "name");
    loop->element_variable =
        reader_text(reader, variable != NULL ? variable : camunda_attribute(reader, element, "elementVariable"));

    if (collection == NULL && cardinality == NULL)
        reader_refuse(reader, element, "Either loopCardinality or camunda:collection must be set for '%s'",
                      body->id->data);
    else if (collection == NULL && loop->element_variable != NULL)
        reader_refuse(reader, element, "A camunda:collection must be set for '%s', since it has an element variable",
                      body->id->data);
}

static Node *add_body(Reader *reader, const XmlElement *loop, Node *scope, const char *id)
{
    g_autofree char *body_id = g_strconcat(id, BODY_SUFFIX, NULL);
    Node *body = add_node(reader, loop->parent, scope, NODE_MULTI_INSTANCE, body_id);
    body->type = "multiInstanceBody";
    body->is_scope = true;
    read_async(reader, loop->parent, body);
    read_loop(reader, loop, body);
    return body;
}

static void read_mappings(Reader *reader, const XmlElement *element, Node *node)
{
    const XmlElement *mappings = camunda_extension(reader, element, "inputOutput");
    if (mappings == NULL)
        return;
    read_input_output(reader, mappings, &node->inputs, &node->outputs);
    bool is_inner = outer_node(node) != node;
    /* Each pass of a multi-instance activity has an execution of its own already. */
    node->is_scope |= !is_inner;
    bool is_gateway = !is_activity_kind(node->kind) && !is_event_kind(node->kind);
    if (is_gateway || node->kind == NODE_START || node->kind == NODE_BOUNDARY || node->kind == NODE_EVENT_SUB_PROCESS)
        reader_refuse(
            reader, mappings, "camunda:inputOutput mapping unsupported for element type '%s'%s. Move it to a task",
            element->name, node->kind == NODE_EVENT_SUB_PROCESS ? " with attribute 'triggeredByEvent = true'" : "");
    else if (node->outputs != NULL && node->kind == NODE_END)
        reader_refuse(reader, mappings,
                      "camunda:outputParameter not allowed for element type 'endEvent'. Move it to a task");
    else if (node->outputs != NULL && is_inner)
        reader_refuse(reader, mappings,
                      "camunda:outputParameter not allowed for multi-instance constructs. Use an end listener");
}

static void read_service_task(Reader *reader, const XmlElement *element, Node *node)
{
    bool is_rule = is_bpmn(element, "businessRuleTask");
    if (is_bpmn(element, "scriptTask")) {
        read_script_task(reader, element, &node->work);
    } else if (is_rule && read_decision_task(reader, element, &node->callee)) {
        node->kind = NODE_DECISION_TASK;
        node->is_scope = true;
    } else if (!read_service(reader, element, node)) {
        reader_refuse(
            reader, element,
            "One of the attributes 'class', 'delegateExpression', 'type', or 'expression' is mandatory on %s. "
            "Say what it does, such as with camunda:type=\"external\" and a camunda:topic%s",
            element->name, is_rule ? ", or with a camunda:decisionRef" : "");
    }
}

/* Gives an event's definition. */
static const XmlElement *read_particulars(Reader *reader, const XmlElement *element, Node *node)
{
    switch (node->kind) {
    case NODE_SUB_PROCESS:
    case NODE_EVENT_SUB_PROCESS:
    case NODE_TRANSACTION:
        read_scope(reader, element, node);
        break;
    case NODE_CALL:
        node->is_scope = outer_node(node) == node;
        read_call_activity(reader, element, &node->callee);
        break;
    case NODE_SERVICE_TASK:
        read_service_task(reader, element, node);
        break;
    case NODE_USER_TASK:
        read_user_task(reader, element, node);
        break;
    case NODE_RECEIVE_TASK:
        node->is_scope = plain_attribute(reader, element, "messageRef") != NULL;
        if (node->is_scope)
            read_awaited_message(reader, element, &node->event);
        break;
    case NODE_EVENT_GATEWAY:
        node->is_scope = true;
        if (node->is_async_after)
            reader_refuse(reader, element, "'asyncAfter' not supported for eventBasedGateway. Set it on the events");
        break;
    case NODE_START:
        if (node->parent->kind == NODE_PROCESS) {
            Text *initiator = reader_text(reader, camunda_attribute(reader, element, "initiator"));
            if (initiator != NULL)
                ((Node *)node->parent)->initiator = initiator;
            read_node_form(reader, element, &node->form);
        }
        break;
    default:
        break;
    }
    return is_event_kind(node->kind) ? read_event(reader, element, node) : NULL;
}

static void read_node(Reader *reader, const XmlElement *element, const NodeTag *tag, Node *scope)
{
    const char *id = read_id(reader, element);
    if (id == NULL)
        id = reader_own(reader, g_strdup_printf("%s#%u", element->name, reader->placed->len), g_free);
    NodeKind kind = tag->kind;
    if (kind == NODE_SUB_PROCESS && plain_flag(reader, element, "triggeredByEvent", false))
        kind = NODE_EVENT_SUB_PROCESS;
    bool may_loop = is_activity_kind(kind) && kind != NODE_EVENT_SUB_PROCESS;
    const XmlElement *loop = may_loop ? bpmn_child(reader, element, "multiInstanceLoopCharacteristics", NULL) : NULL;
    Node *body = loop == NULL ? NULL : add_body(reader, loop, scope, id);

    Node *node = add_node(reader, element, body == NULL ? scope : body, kind, id);
    node->type = tag->tag;
    node->name = reader_text(reader, raw_attribute(reader, element, "name"));
    g_hash_table_insert(reader->nodes, (char *)id, node);
    if (tag->refusal != NULL) {
        reader_refuse(reader, element, "%s", tag->refusal);
        reader_settle(reader, element);
        return;
    }
    guint place = reader->placed->len;
    g_array_append_val(reader->placed, ((Placed){node, element, NULL}));

    node->is_for_compensation = is_activity_kind(node->kind) && plain_flag(reader, element, "isForCompensation", false);
    node->job_priority = compile_number(reader, element, "jobPriority");
    read_async(reader, loop == NULL ? element : loop, node);
    if (body != NULL) {
        body->start = node;
        body->is_for_compensation = node->is_for_compensation;
    }
    read_node_listeners(reader, element, node);
    node->properties = read_property_list(reader, camunda_extension(reader, element, "properties"), "name");
    const XmlElement *definition = read_particulars(reader, element, node);
    g_array_index(reader->placed, Placed, place).definition = definition;
    read_mappings(reader, element, node);
}

static bool is_link_throw(const XmlElement *element)
{
    return is_bpmn(element, "intermediateThrowEvent") &&
           xml_child(element, BPMN_URI, "linkEventDefinition", NULL) != NULL;
}

void read_scope(Reader *reader, const XmlElement *element, Node *scope)
{
    scope->is_scope = true;
    if (xml_child(element, BPMN_URI, "startEvent", NULL) == NULL)
        reader_refuse(reader, element, "A %s must define a startEvent element", element->name);
    for (const XmlElement *child = element->first_child; child != NULL; child = child->next) {
        for (size_t i = 0; i < G_N_ELEMENTS(TAGS); i++) {
            if (!is_bpmn(child, TAGS[i].tag))
                continue;
            reader_take(reader, child);
            if (is_link_throw(child))
                bpmn_child(reader, child, "linkEventDefinition", NULL);
            else
                read_node(reader, child, &TAGS[i], scope);
        }
    }
}
