#include "core/tokens.h"

#include "core/hints.h"
#include "core/seats.h"
#include "core/undo.h"

#include <string.h>

static const SchemaField TOKEN_FIELDS[] = {
    FIELD(Token, number), FIELD(Token, kind),       FIELD(Token, parent),  FIELD(Token, process), FIELD(Token, visit),
    FIELD(Token, since),  FIELD(Token, definition), FIELD(Token, element), FIELD(Token, via),     FIELD(Token, key),
};

static const SchemaField VARIABLE_FIELDS[] = {FIELD(Variable, scope), FIELD(Variable, name), FIELD(Variable, value)};

const Schema TOKEN_SCHEMA = SCHEMA(TOKEN_FIELDS);
const Schema VARIABLE_SCHEMA = SCHEMA(VARIABLE_FIELDS);

static int compare_kin(gconstpointer left, gconstpointer right)
{
    const Token *a = left;
    const Token *b = right;
    if (a->parent != b->parent)
        return COMPARE(a->parent, b->parent);
    int order = COMPARE(a->kind == TOKEN_COMPENSABLE, b->kind == TOKEN_COMPENSABLE);
    return order != 0 ? order : COMPARE(a->number, b->number);
}

/* Steps are indexed under their token, and some also under their role, negated. */
typedef struct {
    int64_t owner;
    int64_t number;
} StepKey;

static int compare_step_keys(gconstpointer left, gconstpointer right, G_GNUC_UNUSED gpointer unused)
{
    const StepKey *a = left;
    const StepKey *b = right;
    return a->owner != b->owner ? COMPARE(a->owner, b->owner) : COMPARE(a->number, b->number);
}

static int compare_variables(gconstpointer left, gconstpointer right, G_GNUC_UNUSED gpointer unused)
{
    const Variable *a = left;
    const Variable *b = right;
    return a->scope != b->scope ? COMPARE(a->scope, b->scope) : g_strcmp0(text_string(a->name), text_string(b->name));
}

Token *record_token(const Record *record, int64_t number)
{
    return tree_find(record->tokens.all, &number);
}

Token *record_child(const Record *record, int64_t parent, bool is_compensable, int64_t after)
{
    Token key = {.number = after, .kind = is_compensable ? TOKEN_COMPENSABLE : TOKEN_PATH, .parent = parent};
    Token *next = tree_value_after(record->tokens.kin, &key);
    return next != NULL && next->parent == parent && (next->kind == TOKEN_COMPENSABLE) == is_compensable ? next : NULL;
}

const Token *token_call(const Record *record, const Token *token)
{
    const Token *process = record_token(record, token->process);
    return process == NULL ? NULL : record_token(record, process->parent);
}

Text *step_element(const Record *record, const Step *step)
{
    const Token *token = record_token(record, step->token);
    return step->element != NULL || token == NULL ? step->element : token->element;
}

static Step *step_after(const Record *record, StepKey key)
{
    GTreeNode *node = record->tokens.steps == NULL ? NULL : g_tree_upper_bound(record->tokens.steps, &key);
    return node != NULL && ((const StepKey *)g_tree_node_key(node))->owner == key.owner ? g_tree_node_value(node)
                                                                                        : NULL;
}

Step *record_token_step(const Record *record, int64_t token, int64_t after)
{
    return step_after(record, (StepKey){token, after});
}

Step *record_role_step(const Record *record, StepRole role, int64_t after)
{
    return step_after(record, (StepKey){-(int64_t)role, after});
}

Variable *record_variable(const Record *record, int64_t scope, const char *name)
{
    return tree_find(record->tokens.variables, &(Variable){.scope = scope, .name = &(Text){.data = (char *)name}});
}

Variable *record_next_variable(const Record *record, int64_t scope, const Variable *after)
{
    Variable *next = tree_value_after(record->tokens.variables, after != NULL ? after : &(Variable){.scope = scope});
    return next != NULL && next->scope == scope ? next : NULL;
}

void token_free(Token *token)
{
    schema_clear(&TOKEN_SCHEMA, token);
    text_unref(token->hint.group);
    g_free(token);
}

void variable_free(Variable *variable)
{
    schema_clear(&VARIABLE_SCHEMA, variable);
    if (variable->decoded != NULL)
        variable->free_decoded(variable->decoded);
    g_free(variable);
}

static void mark_changed(Record *record, Token *token)
{
    if (token->changed_link.data == NULL) {
        token->changed_link.data = token;
        g_queue_push_tail_link(&record->tokens.changed, &token->changed_link);
    }
}

void tokens_add(Record *record, Token *token)
{
    Token *earlier = record_token(record, token->number);
    if (earlier != NULL)
        tokens_remove(record, earlier);
    numbered_insert(&record->tokens.all, &token->number, token, (GDestroyNotify)token_free);
    if (record->tokens.kin == NULL)
        record->tokens.kin = g_tree_new(compare_kin);
    g_tree_insert(record->tokens.kin, token, token);
    seats_take(record, token);
    mark_changed(record, token);
}

void tokens_remove(Record *record, Token *token)
{
    if (token->changed_link.data != NULL)
        g_queue_unlink(&record->tokens.changed, &token->changed_link);
    if (token->hint.group != NULL)
        write_change_hint(&record->write, &token->hint, false);
    seats_leave(record, token);
    g_tree_remove(record->tokens.kin, token);
    g_tree_remove(record->tokens.all, &token->number);
}

void tokens_add_variable(Record *record, Variable *variable)
{
    if (record->tokens.variables == NULL)
        record->tokens.variables = g_tree_new_full(compare_variables, NULL, NULL, (GDestroyNotify)variable_free);
    g_tree_replace(record->tokens.variables, variable, variable);
}

void tokens_remove_variable(Record *record, Variable *variable)
{
    g_tree_remove(record->tokens.variables, variable);
}

static void index_step(Record *record, int64_t owner, Step *step, bool is_there)
{
    StepKey key = {owner, step->number};
    if (record->tokens.steps == NULL)
        record->tokens.steps = g_tree_new_full(compare_step_keys, NULL, g_free, NULL);
    if (is_there)
        g_tree_insert(record->tokens.steps, g_memdup2(&key, sizeof key), step);
    else
        g_tree_remove(record->tokens.steps, &key);
}

void tokens_index_step(Record *record, Step *step, bool is_there)
{
    if (step->token != 0)
        index_step(record, step->token, step, is_there);
    if (step->role == ROLE_SIGNAL || step->role == ROLE_CONDITION)
        index_step(record, -step->role, step, is_there);
}

void tokens_drop_scope(Record *record, int64_t scope)
{
    for (Variable *variable; (variable = record_next_variable(record, scope, NULL)) != NULL;) {
        undo_note_variable(record, scope, variable->name);
        tokens_remove_variable(record, variable);
    }
}

static void drop_token(Record *record, Token *token)
{
    undo_note_token(record, token);
    if (token->visit != 0)
        tokens_drop_scope(record, token->visit);
    tokens_drop_scope(record, token->number);
    tokens_remove(record, token);
}

void tokens_drop_all(Record *record)
{
    for (Token *token; (token = tree_first_value(record->tokens.all)) != NULL;)
        drop_token(record, token);
}

void tokens_clear(Tokens *tokens)
{
    g_clear_pointer(&tokens->seats, g_sequence_free);
    g_clear_pointer(&tokens->kin, g_tree_unref);
    g_clear_pointer(&tokens->all, g_tree_unref);
    g_clear_pointer(&tokens->steps, g_tree_unref);
    g_clear_pointer(&tokens->variables, g_tree_unref);
}

static bool set_variable(Record *record, const Entry *entry)
{
    if (entry->name == NULL || entry->name->data == NULL)
        return false;
    undo_note_variable(record, entry->number, entry->name);
    Variable variable = {.scope = entry->number, .name = entry->name, .value = entry->detail};
    if (entry->detail != NULL) {
        schema_retain(&VARIABLE_SCHEMA, &variable);
        tokens_add_variable(record, g_memdup2(&variable, sizeof variable));
    } else if (record->tokens.variables != NULL) {
        tokens_remove_variable(record, &variable);
    }
    return true;
}

static bool create_token(Record *record, const Entry *entry)
{
    const Token *parent = record_token(record, entry->parent);
    bool is_process = entry->type == ENTRY_PROCESS_STARTED;
    if (parent == NULL && !is_process)
        return false;
    Token token = {
        .number = entry->token,
        .kind = is_process ? TOKEN_PROCESS : entry->role,
        .parent = entry->parent,
        .process = is_process ? entry->token : parent->process,
        .visit = is_process ? entry->token : entry->number,
        .since = entry->time,
        .definition = is_process ? entry->definition : parent->definition,
        .element = is_process ? NULL : entry->element,
        .via = entry->via,
        .key = entry->key,
    };
    schema_retain(&TOKEN_SCHEMA, &token);
    tokens_add(record, g_memdup2(&token, sizeof token));
    if (is_process)
        record_change_process_hints(record, &token, true);
    return true;
}

static void move_token(Record *record, Token *token, const Entry *entry)
{
    if (entry->parent != 0 && entry->parent != token->parent) {
        g_tree_remove(record->tokens.kin, token);
        token->parent = entry->parent;
        g_tree_insert(record->tokens.kin, token, token);
    }
    text_set(&token->element, entry->element);
    text_set(&token->via, entry->via);
}

static void change_process(Record *record, Token *token, Text **member, Text *value)
{
    record_change_process_hints(record, token, false);
    text_set(member, value);
    record_change_process_hints(record, token, true);
    FOR_EACH_NODE (node, record->steps)
        record_mark_step(record, g_tree_node_value(node));
}

static void migrate_token(Record *record, Token *token, const Entry *entry)
{
    if (token->kind != TOKEN_PROCESS) {
        move_token(record, token, entry);
        text_set(&token->definition, entry->definition);
        return;
    }
    change_process(record, token, &token->definition, entry->definition);
    if (token->number == ROOT_TOKEN) {
        text_set(&record->run.definition, entry->definition);
        text_set(&record->run.version, entry->version);
        text_set(&record->run.process_key, entry->name);
    }
}

static bool change_token(Record *record, Token *token, const Entry *entry)
{
    switch (entry->type) {
    case ENTRY_ACTIVITY_ENTERED:
        token->visit = entry->number;
        token->since = entry->time;
        move_token(record, token, entry);
        return true;
    case ENTRY_TOKEN_PLACED:
        token->since = token->visit == 0 ? entry->time : token->since;
        move_token(record, token, entry);
        return true;
    case ENTRY_ACTIVITY_LEFT:
        tokens_drop_scope(record, token->visit);
        token->visit = 0;
        text_set(&token->via, NULL);
        return true;
    case ENTRY_TOKEN_MIGRATED:
        migrate_token(record, token, entry);
        return true;
    case ENTRY_KEY_CHANGED:
        change_process(record, token, &token->key, entry->key);
        if (entry->target != NULL)
            record_change_event_hint(record, GROUP_BUSINESS_KEYS, key_route(entry->target),
                                     process_item(record->run.ordinal, entry->number), true);
        return true;
    default:
        return false;
    }
}

bool tokens_apply(Record *record, const Entry *entry)
{
    if (entry->type == ENTRY_VARIABLE_SET)
        return set_variable(record, entry);
    record->run.last_token = MAX(record->run.last_token, MAX(entry->token, entry->number));
    Token *token = record_token(record, entry->token);
    if (token == NULL)
        return (entry->type == ENTRY_PROCESS_STARTED || entry->type == ENTRY_TOKEN_PLACED ||
                entry->type == ENTRY_ACTIVITY_ENTERED) &&
               create_token(record, entry);
    if (entry->type == ENTRY_TOKEN_ENDED || entry->type == ENTRY_PROCESS_ENDED) {
        drop_token(record, token);
        return true;
    }
    undo_note_token(record, token);
    mark_changed(record, token);
    seats_leave(record, token);
    bool fits = change_token(record, token, entry);
    seats_take(record, token);
    return fits;
}
