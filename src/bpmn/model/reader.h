/* What the parts of the model reader share.
 *
 * Looking an element or an attribute up through these functions marks it as read, and what is still unread at the end
 * is reported. That is why nothing in a model is skipped in silence. The look-ups take NULL for an element. */
#pragma once

#include "bpmn/model/model.h"

#define BPMN_URI "http://www.omg.org/spec/BPMN/20100524/MODEL"

/* A node and where it came from. */
typedef struct {
    Node *node;
    const XmlElement *element;
    const XmlElement *definition; /* An event's eventDefinition. */
} Placed;

typedef struct {
    ResourceFinder find;
    void *context;
    GArray *problems;
    GArray *warnings;
    GHashTable *elements; /* The file's BPMN elements, by id. */
    GHashTable *read;     /* Of XmlElement and XmlAttribute. */
    GHashTable *settled;  /* Of XmlElement: nothing in these is to be reported as unread. */
    size_t copied;        /* Bytes of names and scripts. References can multiply them. */

    /* The rest is about the process that is being read. */
    Model *model;
    GArray *owned;      /* Of Owned. */
    GArray *placed;     /* Of Placed, in the file's order: the root, and all nodes but multi-instance bodies. */
    GHashTable *nodes;  /* By id. */
    GHashTable *claims; /* See reader_claim. */
} Reader;

/* NodeKind lists what holds other nodes, then the other activities, then gateways, then events. */
static inline bool has_inner_flow(NodeKind kind)
{
    return kind <= NODE_TRANSACTION;
}

static inline bool is_activity_kind(NodeKind kind)
{
    return kind < NODE_EXCLUSIVE;
}

static inline bool is_event_kind(NodeKind kind)
{
    return kind >= NODE_START;
}

/* ---- reader.c ---- */

/* These report at the line of `element`, under the id of the node, flow or process that it is part of. */
void reader_refuse(Reader *reader, const XmlElement *element, const char *format, ...) G_GNUC_PRINTF(3, 4);
void reader_warn(Reader *reader, const XmlElement *element, const char *format, ...) G_GNUC_PRINTF(3, 4);
void reader_take(Reader *reader, const XmlElement *element);
void reader_settle(Reader *reader, const XmlElement *element);
/* Whether this is the first time in the process that `what` is claimed under `name` for `owner`. */
bool reader_claim(Reader *reader, const Node *owner, const char *what, const char *name);

typedef struct {
    void *data;
    GDestroyNotify release;
} Owned;

/* What these give belongs to the model. */
void *reader_own(Reader *reader, void *data, GDestroyNotify release);
#define READER_NEW(reader, type) ((type *)reader_own((reader), g_new0(type, 1), g_free))
GPtrArray *reader_array(Reader *reader);
Text *reader_text(Reader *reader, const char *string);
/* Makes the array with its first item. */
void reader_append(Reader *reader, GPtrArray **array, void *item);
/* Counts bytes that the model is about to copy. False once there are too many. */
bool reader_afford(Reader *reader, size_t size);

bool is_camunda_uri(const char *uri);
bool is_bpmn(const XmlElement *element, const char *name);
/* Whether `word` is in a list that has a space on both sides of each word. */
bool is_in_list(const char *list, const char *word);
/* Plain text for a message, where a name is NULL. */
const char *or_null(const char *name);

const XmlElement *bpmn_child(Reader *reader, const XmlElement *element, const char *name, const XmlElement *after);
const XmlElement *camunda_child(Reader *reader, const XmlElement *element, const char *name, const XmlElement *after);
const XmlElement *extensions_of(const XmlElement *element);
const XmlElement *camunda_extension(Reader *reader, const XmlElement *element, const char *name);
#define FOR_EACH_BPMN(child, reader, element, name)                                                                    \
    for (const XmlElement *(child) = NULL; ((child) = bpmn_child((reader), (element), (name), (child))) != NULL;)
#define FOR_EACH_CAMUNDA(child, reader, element, name)                                                                 \
    for (const XmlElement *(child) = NULL; ((child) = camunda_child((reader), (element), (name), (child))) != NULL;)

/* The attribute as it stands. For the next two, one that is blank counts as absent, as modelers leave those behind. */
const char *raw_attribute(Reader *reader, const XmlElement *element, const char *name);
const char *plain_attribute(Reader *reader, const XmlElement *element, const char *name);
const char *camunda_attribute(Reader *reader, const XmlElement *element, const char *name);
bool plain_flag(Reader *reader, const XmlElement *element, const char *name, bool fallback);
bool camunda_flag(Reader *reader, const XmlElement *element, const char *name, bool fallback);
/* The id that an attribute refers to, without a namespace's prefix. */
const char *reference_attribute(Reader *reader, const XmlElement *element, const char *name);
/* The BPMN element of that name and id, or NULL. */
const XmlElement *reader_element(const Reader *reader, const char *name, const char *id);
/* All its documentation as one text, or NULL. */
Text *documentation_of(Reader *reader, const XmlElement *element);

/* ---- formulas.c. Each gives NULL for a NULL source, and for one that it has refused. ---- */

Formula *compile_expression(Reader *reader, const XmlElement *element, const char *source);
/* A formula that gives `text`, even if that looks like an expression. */
Formula *compile_literal(Reader *reader, const XmlElement *element, const char *text);
Formula *compile_script(Reader *reader, const XmlElement *element, const char *language, const char *source,
                        const char *resource);
/* A camunda:script. */
Formula *compile_script_element(Reader *reader, const XmlElement *script);
Formula *compile_condition(Reader *reader, const XmlElement *condition);
/* The camunda: attribute `name`. */
Formula *compile_attribute(Reader *reader, const XmlElement *element, const char *name);
/* The same, for one that must give a whole number. */
Formula *compile_number(Reader *reader, const XmlElement *element, const char *name);
Formula *compile_retry_cycle(Reader *reader, const XmlElement *element);
void note_task_name(Reader *reader, const XmlElement *element, const char *name);
/* The items of a list with commas, other than those inside an expression. */
char **split_at_commas(const char *list);

/* ---- nodes.c ---- */

/* Reads the nodes of a process or a sub-process, and those inside them. */
void read_scope(Reader *reader, const XmlElement *element, Node *scope);
/* The element's id, or NULL. Refuses one that cannot serve. */
const char *read_id(Reader *reader, const XmlElement *element);
/* The node of that id that lies right in `scope`, or NULL. Of a multi-instance activity, the inner one. */
Node *node_in_scope(const Reader *reader, const Node *scope, const char *id);
/* Its multi-instance body if it has one, or else itself. */
Node *outer_node(Node *node);

/* ---- events.c ---- */

/* Fills in the node's `event`, `type` and `interrupts`, and gives the eventDefinition or NULL. */
const XmlElement *read_event(Reader *reader, const XmlElement *element, Node *node);
void read_timer(Reader *reader, const XmlElement *definition, EventDefinition *event);
/* `element` has the messageRef. */
void read_awaited_message(Reader *reader, const XmlElement *element, EventDefinition *event);
void read_caught_error(Reader *reader, const XmlElement *definition, EventDefinition *event);

/* ---- work.c ---- */

/* Reads what a service task or its like does. False if it does not say. */
bool read_service(Reader *reader, const XmlElement *element, Node *node);
void read_script_task(Reader *reader, const XmlElement *element, Work *work);
Text *read_result_variable(Reader *reader, const XmlElement *element);
void read_node_listeners(Reader *reader, const XmlElement *element, Node *node);
void read_flow_listeners(Reader *reader, const XmlElement *element, SequenceFlow *flow);
void read_task_listeners(Reader *reader, const XmlElement *element, Node *node);

/* ---- parameters.c ---- */

void read_input_output(Reader *reader, const XmlElement *input_output, GPtrArray **inputs, GPtrArray **outputs);
GPtrArray *read_injected_fields(Reader *reader, const XmlElement *element);
/* `key` is the attribute that names each property. */
GPtrArray *read_property_list(Reader *reader, const XmlElement *properties, const char *key);
void add_property(Reader *reader, GPtrArray **properties, const char *name, const char *config);

/* ---- callees.c ---- */

void read_call_activity(Reader *reader, const XmlElement *element, Callee *callee);
/* False if it names no decision. */
bool read_decision_task(Reader *reader, const XmlElement *element, Callee *callee);
/* The camunda:in of a call activity or of a thrown signal. */
GPtrArray *read_passed_variables(Reader *reader, const XmlElement *element, Formula **business_key);

/* ---- user_tasks.c and forms.c ---- */

void read_user_task(Reader *reader, const XmlElement *element, Node *node);
void read_node_form(Reader *reader, const XmlElement *element, Form *form);

/* ---- Once all nodes are read, in this order: flows.c, catchers.c, leftovers.c ---- */

void connect_flows(Reader *reader);
void connect_catchers(Reader *reader);
/* Reports what is in a process and has not been read. */
void report_leftovers(Reader *reader, const XmlElement *element);
/* Refuses an attribute with no namespace that BPMN does not have. */
void check_bpmn_attribute(Reader *reader, const XmlElement *element, const XmlAttribute *attribute);
