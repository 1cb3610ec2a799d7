#include "api/camunda/selection/by_value.h"

#include "core/tokens.h"
#include "engine/queries.h"

#define PINNED_AT_ONCE 256

void plan_want_values(Plan *plan)
{
    const GPtrArray *tests = plan->sieve.filter->children;
    /* Only open processes are indexed. */
    for (guint i = 0; i < tests->len && plan->selection->kind->list_history == NULL; i++) {
        const Condition *test = tests->pdata[i];
        if ((test->traits & VARIABLE) && test->test == OPERATOR_IS && !test->is_negated && test->field.name != NULL &&
            !(test->options & (OPTION_CASELESS_NAMES | OPTION_CASELESS_VALUES)))
            value_seek_want(&plan->seek, test->field.name, test->operand);
    }
}

static void add_hint(Plan *plan, const Hint *hint)
{
    if (hint->group != NULL && strchr(plan->index->letters, hint->group->data[0]) != NULL &&
        plan->index->weigh(&plan->sieve, hint->group) != 0)
        g_array_append_vals(plan->lead_hints, &(Hint){text_ref(hint->group), hint->key}, 1);
}

static void add_hints(Plan *plan, const Address *address)
{
    const Row *source = plan->sieve.source;
    g_autoptr(Record) record = query_record(source->store, address, false, source->error);
    if (record == NULL) {
        query_pass_over_unreadable(source->error);
    } else if (text_equal(record->space, source->space)) {
        for (size_t i = 0; i < RECORD_HINTS; i++)
            add_hint(plan, &record->hints[i]);
        FOR_EACH_NODE (node, record->tokens.all)
            add_hint(plan, &((const Token *)g_tree_node_value(node))->hint);
        FOR_EACH_NODE (node, record->steps)
            add_hint(plan, &((const Step *)g_tree_node_value(node))->hint);
    }
}

static int compare_hints(gconstpointer a, gconstpointer b, gpointer scan)
{
    return scan_compare(scan, &((const Hint *)a)->key, &((const Hint *)b)->key);
}

void plan_read_lead(Plan *plan)
{
    const GArray *leads = plan->seek.leads;
    if (plan->lead_hints == NULL)
        plan->lead_hints = hint_array_new();
    if (plan->next_lead < leads->len) {
        if (!plan->has_prefetched || plan->next_lead % PINNED_AT_ONCE == 0)
            value_seek_pin(&plan->seek, plan->sieve.source->store, plan->next_lead, PINNED_AT_ONCE);
        plan->has_prefetched = true;
        add_hints(plan, &g_array_index(leads, Address, plan->next_lead++));
        return;
    }
    g_array_sort_with_data(plan->lead_hints, compare_hints, &plan->scan);
    g_clear_pointer(&plan->hints, g_array_unref);
    plan->hints = g_steal_pointer(&plan->lead_hints);
    plan->next_hint = 0;
    plan->has_prefetched = false;
    plan->scan.limit = 0;
}
