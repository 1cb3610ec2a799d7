#include "bpmn/history/whereabouts.h"

#include "bpmn/flow/scopes.h"

const Token *token_container(const Catalog *catalog, const Record *record, const Token *path)
{
    const Node *own = token_node(catalog, path);
    const Token *above = record_token(record, path->parent);
    /* In a damaged history a parent may be missing, or its own ancestor. */
    for (int left = tree_size(record->tokens.all); above != NULL && left > 0; left--) {
        const Node *node = token_node(catalog, above);
        /* The handlers of a multi-instance activity count as inside its body. */
        if (node == NULL || own == NULL || node == own->parent || node->kind == NODE_PROCESS ||
            (node->kind == NODE_MULTI_INSTANCE && above->number == path->parent))
            return above;
        above = record_token(record, above->parent);
    }
    return path;
}

Place path_execution(const Catalog *catalog, const Record *record, const Token *path)
{
    const Token *parent = record_token(record, path->parent);
    bool is_shared =
        parent != NULL && scope_walk(catalog, record, (Place){parent->number, parent->visit, 0}).token == path;
    return is_shared ? token_execution(catalog, record, parent) : (Place){.token = path->number};
}

const Definition *step_definition(const Catalog *catalog, const Record *record, const Step *step)
{
    const Token *token = record_token(record, step->token);
    const Text *id = token != NULL ? token->definition : record->kind == RECORD_CATALOG ? step->detail : NULL;
    return id == NULL || id->data == NULL ? NULL : catalog_definition(catalog, id);
}

Text *step_job_definition(const Catalog *catalog, const Record *record, const Step *step)
{
    const Definition *definition = step_definition(catalog, record, step);
    const Text *element = step_element(record, step);
    bool is_declared = step->role == ROLE_TIMER || step->role == ROLE_TIMEOUT || step->role == ROLE_ASYNC;
    return is_declared && definition != NULL && element != NULL
               ? job_definition_id(definition, element, step_job_place(step))
               : NULL;
}
