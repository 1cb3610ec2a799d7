/* The activity instances of one process instance, as a tree. It is no deeper than the model. */
#include "api/camunda/rows/kinds.h"
#include "bpmn/history/whereabouts.h"

typedef struct {
    Sink sink;
    const Row *process;
    /* Both by Token. */
    GHashTable *children;  /* Arrays of Token. */
    GHashTable *incidents; /* Arrays of Value: an id and an element in turn. */
} Tree;

static const GPtrArray *list_of(GHashTable *lists, const Token *token)
{
    return g_hash_table_lookup(lists, token);
}

static void add_to(GHashTable *lists, const Token *token, void *item, GDestroyNotify free_item)
{
    if (list_of(lists, token) == NULL)
        g_hash_table_insert(lists, (Token *)token, g_ptr_array_new_with_free_func(free_item));
    g_ptr_array_add(g_hash_table_lookup(lists, token), item);
}

static void take_incident(Sink *sink, const Row *row)
{
    const Tree *tree = (const Tree *)sink;
    add_to(tree->incidents, row->token, read_incident_id(row), (GDestroyNotify)value_unref);
    add_to(tree->incidents, row->token, read_element(row), (GDestroyNotify)value_unref);
}

static void put_incidents(GString *out, const GPtrArray *incidents)
{
    put_array(out, "incidentIds");
    for (guint i = 0; i < count_of(incidents); i += 2)
        put_text(out, NULL, value_content(incidents->pdata[i]));
    end_array(out);
    put_array(out, "incidents");
    for (guint i = 0; i < count_of(incidents); i += 2) {
        put_object(out, NULL);
        put_text(out, "id", value_content(incidents->pdata[i]));
        put_text(out, "activityId", value_content(incidents->pdata[i + 1]));
        end_object(out);
    }
    end_array(out);
}

static void put_instance(GString *out, const Tree *tree, const Token *token, const Text *parent);

static void put_children(GString *out, const Tree *tree, const GPtrArray *children, const Text *id, bool are_active)
{
    put_array(out, are_active ? "childActivityInstances" : "childTransitionInstances");
    for (guint i = 0; i < count_of(children); i++)
        if (token_is_in_transition(tree->process->record, children->pdata[i]) != are_active)
            put_instance(out, tree, children->pdata[i], id);
    end_array(out);
}

static void put_executions(GString *out, const Row *process, const Token *token, const GPtrArray *children)
{
    put_array(out, "executionIds");
    put_place(out, NULL, &process->run, token_execution(process->catalog, process->record, token));
    /* A concurrent execution whose activity has one of its own is at no activity. */
    for (guint i = 0; i < count_of(children); i++) {
        const Token *child = children->pdata[i];
        Place path = path_execution(process->catalog, process->record, child);
        if (path.token == child->number && token_execution(process->catalog, process->record, child).visit != 0)
            put_place(out, NULL, &process->run, path);
    }
    end_array(out);
}

static void put_instance(GString *out, const Tree *tree, const Token *token, const Text *parent)
{
    const Row *process = tree->process;
    const Node *node = token_node(process->catalog, token);
    bool is_process = token->kind == TOKEN_PROCESS;
    bool is_in_transition = token_is_in_transition(process->record, token);
    g_autoptr(Text) id =
        activity_instance_id(&process->run, is_in_transition ? NULL : token->element, token->number, token->visit);
    put_object(out, NULL);
    put_text(out, "id", id);
    put_text(out, "parentActivityInstanceId", parent);
    put_text(out, "activityId", is_process ? process->definition->id : token->element);
    put_string(out, "activityType", is_process ? "processDefinition" : node == NULL ? NULL : node->type);
    put_text(out, "activityName", node == NULL ? NULL : node->name);
    put_place(out, "processInstanceId", &process->run, process->process);
    put_text(out, "processDefinitionId", process->definition->id);
    put_incidents(out, list_of(tree->incidents, token));
    if (is_in_transition) {
        put_text(out, "targetActivityId", token->element);
        put_place(out, "executionId", &process->run, token_execution(process->catalog, process->record, token));
    } else {
        const GPtrArray *children = list_of(tree->children, token);
        put_text(out, "name", node == NULL ? NULL : node->name);
        put_executions(out, process, token, children);
        put_children(out, tree, children, id, true);
        put_children(out, tree, children, id, false);
    }
    end_object(out);
}

void put_activity_tree(GString *out, G_GNUC_UNUSED const Kind *kind, const Row *row)
{
    g_autoptr(GHashTable) children = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) incidents = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    Tree tree = {{take_incident}, row, children, incidents};
    FOR_EACH_NODE (node, row->record->tokens.all) {
        Token *token = g_tree_node_value(node);
        if (token->kind == TOKEN_PATH && token->process == row->token->number)
            add_to(children, token_container(row->catalog, row->record, token), token, NULL);
    }
    list_incidents(row, &tree.sink);
    put_instance(out, &tree, row->token, NULL);
}
