/* What service tasks and listeners do. */
#include "bpmn/model/reader.h"

#include <string.h>

static const char *const LISTENER_EVENTS[] = {
    [LISTEN_START] = "start",
    [LISTEN_END] = "end",
    [LISTEN_TAKE] = "take",
    [LISTEN_CREATE] = "create",
    [LISTEN_ASSIGNMENT] = "assignment",
    [LISTEN_UPDATE] = "update",
    [LISTEN_COMPLETE] = "complete",
    [LISTEN_DELETE] = "delete",
    [LISTEN_TIMEOUT] = "timeout",
};

/* Makes `work` a task, whose name `source` gives. */
static void name_task(Reader *reader, const XmlElement *element, Work *work, WorkKind kind, const char *source)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(source));
    work->kind = kind;
    work->formula = compile_expression(reader, element, trimmed);
    if (work->formula == NULL)
        return;
    if (kind == WORK_DELEGATE && formula_sole_name(work->formula) != NULL)
        work->formula = compile_literal(reader, element, formula_sole_name(work->formula));
    if (work->formula != NULL && formula_is_literal(work->formula))
        note_task_name(reader, element, formula_source(work->formula));
}

static void read_delegate(Reader *reader, const XmlElement *element, Work *work, const char *source)
{
    name_task(reader, element, work, WORK_DELEGATE, source);
    work->inputs = read_injected_fields(reader, element);
}

static void read_external(Reader *reader, const XmlElement *element, Work *work)
{
    const char *topic = camunda_attribute(reader, element, "topic");
    if (topic == NULL)
        reader_refuse(reader, element, "External tasks must specify a 'topic' attribute in the camunda namespace");
    else
        name_task(reader, element, work, WORK_EXTERNAL, topic);
    work->priority = compile_number(reader, element, "taskPriority");

    const XmlElement *extensions = extensions_of(element);
    FOR_EACH_CAMUNDA (definition, reader, extensions, "errorEventDefinition") {
        EventDefinition *error = READER_NEW(reader, EventDefinition);
        const char *expression = plain_attribute(reader, definition, "expression");
        read_caught_error(reader, definition, error);
        error->condition = compile_expression(reader, definition, expression);
        if (error->code == NULL || expression == NULL)
            reader_warn(reader, definition, "This error is never thrown: it needs an error code and an expression");
        else
            reader_append(reader, &work->errors, error);
    }
}

static void read_connector(Reader *reader, const XmlElement *connector, Work *work)
{
    const XmlElement *id = camunda_child(reader, connector, "connectorId", NULL);
    if (id == NULL || id->text[0] == '\0')
        reader_refuse(reader, connector, "A connector needs a camunda:connectorId, which names its task");
    else
        name_task(reader, id, work, WORK_CONNECTOR, id->text);
    read_input_output(reader, camunda_child(reader, connector, "inputOutput", NULL), &work->inputs, &work->outputs);
}

Text *read_result_variable(Reader *reader, const XmlElement *element)
{
    const char *name = camunda_attribute(reader, element, "resultVariable");
    return reader_text(reader, name != NULL ? name : camunda_attribute(reader, element, "resultVariableName"));
}

/* If a task names several implementations, Camunda takes the first in this order. */
bool read_service(Reader *reader, const XmlElement *element, Node *node)
{
    Work *work = &node->work;
    const XmlElement *connector = camunda_extension(reader, element, "connector");
    if (connector != NULL) {
        read_connector(reader, connector, work);
        return true;
    }
    const char *type = camunda_attribute(reader, element, "type");
    if (type != NULL && g_ascii_strcasecmp(type, "external") == 0) {
        node->is_scope = true;
        read_external(reader, element, work);
        return true;
    }
    if (type != NULL) {
        reader_refuse(reader, element,
                      "Invalid usage of type attribute: a task of camunda:type '%s' cannot run. Make it 'external', "
                      "with a topic that a worker serves",
                      type);
        reader_settle(reader, element);
        return true;
    }
    const char *delegate = camunda_attribute(reader, element, "class");
    if (delegate == NULL)
        delegate = camunda_attribute(reader, element, "delegateExpression");
    if (delegate != NULL) {
        if (read_result_variable(reader, element) != NULL)
            reader_refuse(reader, element,
                          "'resultVariableName' not supported with a class or a delegateExpression, which set their "
                          "own variables. Remove camunda:resultVariable");
        read_delegate(reader, element, work, delegate);
        return true;
    }
    const char *expression = camunda_attribute(reader, element, "expression");
    if (expression == NULL)
        return false;
    work->kind = WORK_FORMULA;
    work->formula = compile_expression(reader, element, expression);
    work->result_variable = read_result_variable(reader, element);
    return true;
}

void read_script_task(Reader *reader, const XmlElement *element, Work *work)
{
    const char *language = plain_attribute(reader, element, "scriptFormat");
    const XmlElement *script = bpmn_child(reader, element, "script", NULL);
    work->kind = WORK_FORMULA;
    work->formula =
        compile_script(reader, script == NULL ? element : script, language == NULL ? "juel" : language,
                       script == NULL ? NULL : script->text, camunda_attribute(reader, element, "resource"));
    work->result_variable = read_result_variable(reader, element);
}

/* False if the listener has no such attribute. */
static bool read_listener_delegate(Reader *reader, const XmlElement *element, const char *attribute, Work *work)
{
    if (raw_attribute(reader, element, attribute) == NULL)
        return false;
    const char *source = plain_attribute(reader, element, attribute);
    if (source == NULL)
        reader_refuse(reader, element, "Attribute '%s' cannot be empty on a listener", attribute);
    else
        read_delegate(reader, element, work, source);
    return true;
}

static void read_listener_work(Reader *reader, const XmlElement *element, Work *work)
{
    if (read_listener_delegate(reader, element, "class", work))
        return;
    const char *expression = raw_attribute(reader, element, "expression");
    if (expression == NULL && read_listener_delegate(reader, element, "delegateExpression", work))
        return;
    work->kind = WORK_FORMULA;
    const XmlElement *script = expression == NULL ? camunda_child(reader, element, "script", NULL) : NULL;
    if (expression != NULL)
        work->formula = compile_expression(reader, element, expression);
    else if (script != NULL)
        work->formula = compile_script_element(reader, script);
    else
        reader_refuse(reader, element, "A class, expression, delegateExpression or script is mandatory on %s",
                      element->name);
}

static Listener *add_listener(Reader *reader, const XmlElement *element, ListenerEvent event, GPtrArray **listeners)
{
    Listener *listener = READER_NEW(reader, Listener);
    listener->event = event;
    listener->id = reader_text(reader, plain_attribute(reader, element, "id"));
    read_listener_work(reader, element, &listener->work);
    reader_append(reader, listeners, listener);
    return listener;
}

static ListenerEvent heard_event(Reader *reader, const XmlElement *element, ListenerEvent first, ListenerEvent last)
{
    const char *name = plain_attribute(reader, element, "event");
    g_autoptr(GString) choices = g_string_new(NULL);
    for (ListenerEvent event = first; event <= last; event++) {
        if (g_strcmp0(name, LISTENER_EVENTS[event]) == 0)
            return event;
        g_string_append_printf(choices, "%s%s", event == first ? "" : "|", LISTENER_EVENTS[event]);
    }
    reader_refuse(reader, element, "Attribute 'event' %s one of {%s} on %s",
                  name == NULL ? "is mandatory, and must be" : "must be", choices->str, element->name);
    return first;
}

void read_node_listeners(Reader *reader, const XmlElement *element, Node *node)
{
    const XmlElement *extensions = extensions_of(element);
    FOR_EACH_CAMUNDA (listener, reader, extensions, "executionListener")
        add_listener(reader, listener, heard_event(reader, listener, LISTEN_START, LISTEN_END), &node->listeners);
}

void read_flow_listeners(Reader *reader, const XmlElement *element, SequenceFlow *flow)
{
    const XmlElement *extensions = extensions_of(element);
    FOR_EACH_CAMUNDA (listener, reader, extensions, "executionListener") {
        /* A flow has only one event, whatever the listener calls it. */
        raw_attribute(reader, listener, "event");
        add_listener(reader, listener, LISTEN_TAKE, &flow->listeners);
    }
}

static void read_timeout(Reader *reader, const XmlElement *element, Node *node, Listener *listener)
{
    node->is_scope = true;
    if (listener->id == NULL)
        reader_refuse(reader, element, "An 'id' is mandatory on taskListener of type 'timeout'");
    else if (!reader_claim(reader, node, "timeout", listener->id->data))
        reader_refuse(reader, element, "Two timeout listeners have the id '%s'. Rename one", listener->id->data);
    const XmlElement *timer = bpmn_child(reader, element, "timerEventDefinition", NULL);
    if (timer == NULL)
        reader_refuse(reader, element, "A 'timerEventDefinition' is mandatory on taskListener of type 'timeout'");
    else
        read_timer(reader, timer, &listener->timer);
}

void read_task_listeners(Reader *reader, const XmlElement *element, Node *node)
{
    const XmlElement *extensions = extensions_of(element);
    FOR_EACH_CAMUNDA (child, reader, extensions, "taskListener") {
        ListenerEvent event = heard_event(reader, child, LISTEN_CREATE, LISTEN_TIMEOUT);
        Listener *listener = add_listener(reader, child, event, &node->listeners);
        if (event == LISTEN_TIMEOUT)
            read_timeout(reader, child, node, listener);
    }
}
