/* An executable BPMN process, checked and compiled. It is immutable, so any thread may read it.
 * What a model leaves out is NULL, and so is an array with nothing in it. */
#pragma once

#include "bpmn/dmn/dmn.h"
#include "core/recurrence.h"

typedef struct Node Node;

typedef enum {
    NODE_PROCESS,
    NODE_SUB_PROCESS,
    NODE_EVENT_SUB_PROCESS,
    NODE_TRANSACTION,
    /* The body around an activity with loop characteristics. Its id ends in "#multiInstanceBody", and `start` is that
     * activity. The body has the sequence flows, the boundary events and the activity's own async flags. The activity
     * keeps its mappings and listeners, and has the async flags of the loop characteristics. */
    NODE_MULTI_INSTANCE,
    NODE_CALL,
    NODE_TASK,         /* Plain and manual tasks. */
    NODE_SERVICE_TASK, /* All that has `work`: service, send and script tasks, and rule tasks with no decisionRef. */
    NODE_DECISION_TASK,
    NODE_USER_TASK,
    NODE_RECEIVE_TASK, /* Its `event` is EVENT_MESSAGE or EVENT_NONE. */
    NODE_EXCLUSIVE,
    NODE_PARALLEL,
    NODE_INCLUSIVE,
    NODE_EVENT_GATEWAY,
    NODE_START,
    NODE_CATCH,
    NODE_BOUNDARY,
    NODE_THROW, /* One that throws a message may have `work`, and so may an end event. */
    NODE_END,
} NodeKind;

/* A link throw event is no node: the flows into it lead to its catch event, which is a NODE_CATCH with EVENT_LINK. */
typedef enum {
    EVENT_NONE,
    EVENT_MESSAGE,
    EVENT_TIMER,
    EVENT_SIGNAL,
    EVENT_ERROR,
    EVENT_ESCALATION,
    EVENT_CONDITIONAL,
    EVENT_LINK,
    EVENT_TERMINATE,
    EVENT_CANCEL,
    EVENT_COMPENSATION,
} EventKind;

/* The bits of `variable_events`. */
enum {
    ON_CREATE = 1,
    ON_UPDATE = 2,
    ON_DELETE = 4
};

/* camunda:in and camunda:out. */
typedef struct {
    bool is_all;
    bool is_local;
    Text *source; /* A variable's name, or else: */
    Formula *expression;
    Text *target;
} Transfer;

typedef struct {
    EventKind kind;
    Formula *name;          /* Of a message or a signal. */
    Text *code;             /* Of an error or an escalation. A catch event without one catches all. */
    Formula *message;       /* camunda:errorMessage of an error that is thrown. */
    Text *code_variable;    /* Of a catch event: where the error's or the escalation's code goes. */
    Text *message_variable; /* The same for the error's message. */
    TimerKind timer;
    Formula *time;
    Formula *condition;       /* Also the expression of a camunda:errorEventDefinition. */
    Text *variable;           /* A conditional event looks only at changes of this one. */
    unsigned variable_events; /* 0 for all. */
    const Node *compensated;  /* The activityRef of a thrown compensation, or its multi-instance body. */
    bool is_async;            /* Of a thrown signal. */
    GPtrArray *payload;       /* Of Transfer, for a thrown signal. Its business key is in the node's `callee`. */
} EventDefinition;

/* An input or output parameter, or a field injection. With none of the last three it is null. */
typedef struct {
    Text *name; /* Of an entry in a map, `key` instead. Of an element of a list, neither. */
    Formula *key;
    Formula *formula;
    GPtrArray *list; /* Of Parameter. These two may be empty. */
    GPtrArray *map;
} Parameter;

typedef enum {
    WORK_NONE,
    WORK_FORMULA,   /* camunda:expression, or a script. */
    WORK_EXTERNAL,  /* camunda:type="external". */
    WORK_DELEGATE,  /* camunda:class or camunda:delegateExpression. */
    WORK_CONNECTOR, /* camunda:connector. */
} WorkKind;

/* What a task or a listener does. */
typedef struct {
    WorkKind kind;
    /* Of WORK_FORMULA, the formula. Otherwise it gives the task's name: the topic, the class, the bean or the
     * connector's id. Of a delegateExpression that is just ${bean}, it is the literal "bean". */
    Formula *formula;
    Text *result_variable;
    Formula *priority;  /* camunda:taskPriority. */
    GPtrArray *inputs;  /* Of Parameter: a delegate's fields, or a connector's inputs. */
    GPtrArray *outputs; /* Of Parameter: a connector's. */
    GPtrArray *errors;  /* Of EventDefinition: an external task's camunda:errorEventDefinition. */
} Work;

typedef enum {
    LISTEN_START,
    LISTEN_END,
    LISTEN_TAKE,
    LISTEN_CREATE, /* From here on, those of a user task. */
    LISTEN_ASSIGNMENT,
    LISTEN_UPDATE,
    LISTEN_COMPLETE,
    LISTEN_DELETE,
    LISTEN_TIMEOUT,
} ListenerEvent;

typedef struct {
    ListenerEvent event;
    Work work;
    Text *id;
    EventDefinition timer; /* Of LISTEN_TIMEOUT. */
} Listener;

typedef struct {
    Text *id; /* Made up, if the model has none. */
    const Node *source;
    const Node *target;
    Formula *condition;
    GPtrArray *listeners; /* Of Listener. */
} SequenceFlow;

typedef struct {
    Text *name;
    Text *config;
} Property;

/* camunda:formField, or the older camunda:formProperty. */
typedef struct {
    Text *id;
    Formula *label;
    Text *type; /* string, long, boolean, date or enum. */
    Formula *default_value;
    Text *date_pattern;
    bool is_business_key;
    GPtrArray *choices;     /* Of Property: an enum's ids and names. */
    GPtrArray *constraints; /* Of Property: required, readonly, min, max, minlength, maxlength. */
    GPtrArray *properties;  /* Of Property. */
} FormField;

/* Of a user task or a start event. */
typedef struct {
    Formula *key;
    Formula *reference; /* camunda:formRef, and its binding and version. */
    Text *binding;
    Formula *version;
    GPtrArray *fields; /* Of FormField. */
} Form;

typedef struct {
    Formula *name;
    Formula *description;
    Formula *assignee;
    GPtrArray *candidate_users; /* Of Formula. Each gives a list, or names with commas between them. */
    GPtrArray *candidate_groups;
    Formula *due;
    Formula *follow_up;
    Formula *priority;
} Assignments;

typedef enum {
    BINDING_LATEST,
    BINDING_DEPLOYMENT,
    BINDING_VERSION,
    BINDING_VERSION_TAG
} Binding;

/* The process of a call activity, or the decision of a rule task. */
typedef struct {
    Formula *key;
    Binding binding;
    Formula *version; /* Or the version tag. */
    Formula *tenant;
    Formula *business_key;
    GPtrArray *inputs; /* Of Transfer. */
    GPtrArray *outputs;
    ResultMapping mapping;
    Text *result_variable;
} Callee;

typedef struct {
    bool is_sequential;
    Formula *cardinality;
    Formula *collection; /* An expression, or else: */
    Text *collection_variable;
    Text *element_variable;
    Formula *completion;
} Loop;

struct Node {
    NodeKind kind;
    Text *id;
    Text *name;
    const char *type; /* Camunda's activityType, such as "boundaryTimer". */
    int line;
    const Node *parent; /* The scope that it lies in. For a boundary event, that of its activity. */
    /* Whether Camunda gives it an execution of its own, and so local variables. */
    bool is_scope;
    bool is_async_before;
    bool is_async_after;
    Formula *retry_cycle;
    Formula *job_priority;
    GPtrArray *incoming; /* Of SequenceFlow. */
    GPtrArray *outgoing; /* Of SequenceFlow, in the file's order. It has the default flow too. */
    const SequenceFlow *default_flow;
    GPtrArray *listeners; /* Of Listener, in the file's order. */
    GPtrArray *inputs;    /* Of Parameter. */
    GPtrArray *outputs;
    GPtrArray *properties; /* Of Property: camunda:properties. */

    GPtrArray *children; /* Of Node. */
    /* Of a process, the start event that a plain start takes, or NULL. Of any other scope, its one start event. */
    const Node *start;
    /* The events that it waits for while it is active: first the start events of its event sub-processes, then its
     * boundary events. For an event-based gateway, the catch events behind it. */
    GPtrArray *catchers;
    const Node *host; /* The node whose `catchers` it is in. A compensation event is in none, but has a host. */
    bool interrupts;  /* Of a catcher. */
    EventDefinition event;
    /* What compensates it: the activity behind its compensation boundary event, or else its compensation event
     * sub-process. Of a multi-instance activity, the inner one has it. */
    const Node *compensator;
    bool is_for_compensation;

    Work work;
    Assignments assignments;
    Form form;
    Text *initiator; /* Of a process: the variable for who has started it. */
    Callee callee;
    Loop loop;
};

typedef struct {
    Node root; /* Its id is the process's key. */
    Text *category;
    Text *description;
    Text *version_tag;
    int64_t history_days; /* -1 for none. */
    bool is_startable_in_tasklist;
    Formula *task_priority;
    GPtrArray *indexed_variables; /* Of Text: those that are copied to the instance's attributes. */
    bool has_conditional_events;  /* Other than those that start the process. */
    GTree *inclusive_joins;       /* Node by id, or NULL for none. */
    GPtrArray *task_names;        /* Of Text: the topics, delegates, connectors and bean calls that are known by now. */
    GHashTable *nodes;            /* By id, as Text. The root is not among them. */
    GHashTable *flows;
} Model;

/* Finds another file of the deployment, for a script that is a resource. Gives NULL if there is none. */
typedef const Text *(*ResourceFinder)(void *context, const char *name);

/* The file's executable processes, as an array that owns each Model. Adds all that is wrong with it to `problems`, and
 * then gives NULL. What runs, but not as its author may expect, goes to `warnings`. */
GPtrArray *models_read(const char *file, const Text *bytes, ResourceFinder find, void *context, GArray *problems,
                       GArray *warnings);

static inline const Node *model_node(const Model *model, const Text *id)
{
    return g_hash_table_lookup(model->nodes, id);
}

static inline guint count_of(const GPtrArray *array)
{
    return array == NULL ? 0 : array->len;
}

/* Whether it has a listener for `event`: any, or the one with that `id`. */
static inline bool node_listens(const Node *node, ListenerEvent event, const Text *id)
{
    for (guint i = 0; i < count_of(node->listeners); i++) {
        const Listener *listener = node->listeners->pdata[i];
        if (listener->event == event && (id == NULL || text_equal(listener->id, id)))
            return true;
    }
    return false;
}

/* The child of `scope` that is `node` or has it inside, or NULL. */
static inline const Node *child_toward(const Node *scope, const Node *node)
{
    while (node != NULL && node->parent != scope)
        node = node->parent;
    return node;
}
