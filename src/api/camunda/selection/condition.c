#include "api/camunda/selection/condition.h"

#include "api/camunda/selection/like.h"

void condition_free(Condition *condition)
{
    g_clear_pointer(&condition->children, g_ptr_array_unref);
    g_clear_pointer(&condition->choices, g_ptr_array_unref);
    g_clear_pointer(&condition->members, g_hash_table_unref);
    text_unref(condition->variable);
    value_unref(condition->operand);
    g_free(condition);
}

Condition *group_new(Operator test, unsigned options)
{
    Condition *group = g_new(Condition, 1);
    *group = (Condition){
        .test = test, .options = options, .children = g_ptr_array_new_with_free_func((GDestroyNotify)condition_free)};
    return group;
}

Condition *group_add_group(Condition *group, Operator test, unsigned options)
{
    Condition *inner = group_new(test, options | group->options);
    g_ptr_array_add(group->children, inner);
    return inner;
}

static bool ignores_case(const Condition *test)
{
    unsigned traits = test->column->traits;
    return (traits & CASELESS) || ((traits & VARIABLE) && (test->options & OPTION_CASELESS_VALUES)) ||
           ((traits & VARIABLE_NAME) && (test->options & OPTION_CASELESS_NAMES));
}

static Text *fold_case(const Text *text, bool is_wanted)
{
    if (!is_wanted || text == NULL)
        return text_ref((Text *)text);
    g_autofree char *folded = g_utf8_casefold(text->data, (gssize)text->size);
    return text_from(folded);
}

static bool is_string(const Value *value)
{
    return value_type(value) == VALUE_STRING && !value_is_null(value);
}

/* The form in which a test compares a value. */
static Value *comparable(const Condition *test, Value *value)
{
    return is_string(value) && ignores_case(test) ? cell_made(fold_case(value_content(value), true)) : value_ref(value);
}

static Condition *add(Condition *group, const Column *column, const Use *use)
{
    Condition *test = g_new(Condition, 1);
    *test = (Condition){.test = use->test, .options = group->options, .column = column, .is_negated = use->is_negated};
    g_ptr_array_add(group->children, test);
    return test;
}

void group_add_test(Condition *group, const Column *column, const Use *use, const Text *variable, Value *operand)
{
    Condition *test = add(group, column, use);
    test->variable = fold_case(variable, group->options & OPTION_CASELESS_NAMES);
    test->operand = comparable(test, operand);
    value_unref(operand);
}

void group_add_choices(Condition *group, const Column *column, const Use *use, GPtrArray *choices)
{
    Condition *test = add(group, column, use);
    test->choices = choices;
    test->members = text_table_new(NULL);
    for (guint i = 0; i < choices->len; i++)
        g_hash_table_add(test->members, fold_case(choices->pdata[i], ignores_case(test)));
}

static bool value_fits(const Condition *test, Value *given, GError **error)
{
    g_autoptr(Value) value = comparable(test, given);
    int order;
    switch (test->test) {
    case OPERATOR_PRESENT:
        return !value_is_null(value) && (value_type(value) != VALUE_BOOLEAN || value_as_boolean(value));
    case OPERATOR_IS:
        return value_equal(value, test->operand);
    case OPERATOR_IN:
        return is_string(value) ? g_hash_table_contains(test->members, value_content(value))
                                : (test->column->traits & TENANT) && (test->options & OPTION_NO_TENANT);
    case OPERATOR_LIKE:
        return is_string(value) && like_matches(value_content(test->operand), value_content(value), error);
    case OPERATOR_BELOW:
    case OPERATOR_AT_MOST:
        return value_compare(value, test->operand, &order) && order < (test->test == OPERATOR_AT_MOST);
    default:
        return value_compare(value, test->operand, &order) && -order < (test->test == OPERATOR_AT_LEAST);
    }
}

/* Whether the row whose cell the column reads passes, before any negation that means "there is none". */
static bool cell_passes(const Condition *test, const Row *row)
{
    g_autoptr(Text) name = test->variable == NULL ? NULL : fold_case(row->name, test->options & OPTION_CASELESS_NAMES);
    if (!text_equal(name, test->variable))
        return false;
    g_autoptr(Value) cell = test->column->read(row);
    if (test->column->traits & MANY) {
        const GPtrArray *items = value_items(cell);
        for (guint i = 0; i < count_of(items); i++)
            if (value_fits(test, items->pdata[i], row->error))
                return true;
        return false;
    }
    if (!test->is_negated || test->test == OPERATOR_PRESENT)
        return value_fits(test, cell, row->error);
    /* As in SQL, a null is not unequal to anything. */
    return (!value_is_null(cell) || (test->column->traits & VARIABLE)) && !value_fits(test, cell, row->error);
}

static bool wants_none(const Condition *test)
{
    return test->is_negated && test->test == OPERATOR_PRESENT;
}

static const Place *place_at(const Row *row, size_t offset)
{
    return (const Place *)((const char *)row + offset);
}

static int compare_places(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer unused)
{
    return memcmp(a, b, sizeof(Place));
}

typedef struct {
    Sink sink;
    const Condition *test;
    GTree *owners;
} Join;

static void take_related(Sink *sink, const Row *row)
{
    const Join *join = (const Join *)sink;
    const Place *owner = place_at(row, join->test->column->relation->theirs);
    if ((owner->token != 0 || owner->step != 0) && g_tree_lookup(join->owners, owner) == NULL &&
        cell_passes(join->test, row))
        g_tree_insert(join->owners, g_memdup2(owner, sizeof *owner), join->owners);
}

GHashTable *memo_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_tree_unref);
}

/* The related rows are gone through once, however many rows ask. */
static bool has_related(const Condition *test, const Row *row, GHashTable *memo)
{
    const Relation *relation = test->column->relation;
    Join join = {{take_related}, test, g_hash_table_lookup(memo, test)};
    if (join.owners == NULL) {
        join.owners = g_tree_new_full(compare_places, NULL, g_free, NULL);
        g_hash_table_insert(memo, (Condition *)test, join.owners);
        Row source = row_source(row);
        relation->list(&source, &join.sink);
    }
    return g_tree_lookup(join.owners, place_at(row, relation->ours)) != NULL;
}

bool condition_accepts(const Condition *condition, const Row *row, GHashTable *memo)
{
    if (condition->children == NULL) {
        bool is_related = condition->column->relation != NULL;
        return (is_related ? has_related(condition, row, memo) : cell_passes(condition, row)) != wants_none(condition);
    }
    if (row->options != condition->options) {
        Row with_options = *row;
        with_options.options = condition->options;
        return condition_accepts(condition, &with_options, memo);
    }
    bool decisive = condition->test == OPERATOR_ANY;
    for (guint i = 0; i < condition->children->len; i++)
        if (condition_accepts(condition->children->pdata[i], row, memo) == decisive)
            return decisive;
    /* An empty group is no filter. */
    return !decisive || condition->children->len == 0;
}

static bool has_trait(const Condition *condition, unsigned traits)
{
    return condition->column != NULL && (condition->column->traits & traits);
}

static const Condition *find_requirement(const Condition *group, unsigned trait, bool is_spelt_out)
{
    for (guint i = 0; i < group->children->len; i++) {
        const Condition *test = group->children->pdata[i];
        if (has_trait(test, trait) && !test->is_negated &&
            (!is_spelt_out || test->test == OPERATOR_IS || test->test == OPERATOR_IN))
            return test;
    }
    return NULL;
}

const Condition *group_requirement(const Condition *group, unsigned trait)
{
    return find_requirement(group, trait, false);
}

const Condition *group_choice(const Condition *group, unsigned trait)
{
    return find_requirement(group, trait, true);
}

void group_bound(const Condition *group, unsigned trait, int64_t *least, int64_t *most)
{
    for (guint i = 0; i < group->children->len; i++) {
        const Condition *test = group->children->pdata[i];
        if (!has_trait(test, trait) || test->is_negated || value_is_null(test->operand))
            continue;
        if (test->test != OPERATOR_BELOW && test->test != OPERATOR_AT_MOST)
            *least = MAX(*least, value_as_whole(test->operand));
        if (test->test != OPERATOR_ABOVE && test->test != OPERATOR_AT_LEAST)
            *most = MIN(*most, value_as_whole(test->operand));
    }
}

bool group_is_only(const Condition *group, unsigned traits)
{
    for (guint i = 0; i < group->children->len; i++)
        if (!has_trait(group->children->pdata[i], traits))
            return false;
    return true;
}

bool group_admits(const Condition *group, unsigned traits, const Row *row)
{
    for (guint i = 0; i < group->children->len; i++) {
        const Condition *test = group->children->pdata[i];
        if (has_trait(test, traits) && cell_passes(test, row) == wants_none(test))
            return false;
    }
    return true;
}
