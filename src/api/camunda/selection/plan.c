#include "api/camunda/selection/plan.h"

#include "api/camunda/selection/by_value.h"
#include "core/hints.h"
#include "engine/peers/view.h"
#include "engine/queries.h"

/* Hints are read in batches that double in size, so that a short page reads few. */
#define BATCH_FIRST 32
#define BATCH_MAX 512

static guint hash_run(gconstpointer run)
{
    return address_hash(run) + ((const InstanceId *)run)->ordinal;
}

static gboolean runs_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(InstanceId)) == 0;
}

void plan_init(Plan *plan, const Selection *selection, const Row *source)
{
    *plan = (Plan){
        .selection = selection,
        .sieve = {selection->filter, source, false, NULL},
        .seen = g_hash_table_new(hash_run, runs_equal),
        .seen_runs = g_string_chunk_new(100 * sizeof(InstanceId)),
    };
}

void plan_clear(Plan *plan)
{
    g_clear_pointer(&plan->sieve.versions, g_hash_table_unref);
    g_clear_pointer(&plan->hints, g_array_unref);
    g_clear_pointer(&plan->seen, g_hash_table_unref);
    g_clear_pointer(&plan->seen_runs, g_string_chunk_free);
    g_clear_pointer(&plan->lead_hints, g_array_unref);
    value_seek_clear(&plan->seek);
}

/* Each instance may have its own assignee or message name, so one that is asked for is not sought among all. */
static GArray *list_groups(const Plan *plan, const Index *index)
{
    const Row *source = plan->sieve.source;
    bool has_type = strcmp(index->letters, GROUP_SUBSCRIPTIONS) == 0;
    const Condition *choice = group_choice(plan->sieve.filter, has_type ? BY_NAME : BY_ASSIGNEE);
    if (choice == NULL || choice->test != OPERATOR_IS || (!has_type && strcmp(index->letters, GROUP_USER_TASKS) != 0))
        return query_letters(source->store, index->letters, source->space, source->error);
    const Text *name = value_content(choice->operand);
    if (!has_type)
        return query_groups(source->store, index->letters, (const Text *[]){source->space, name}, 2, source->error);
    GArray *groups = group_counts_new();
    for (StepRole role = ROLE_MESSAGE; role <= ROLE_SIGNAL && *source->error == NULL; role++) {
        g_autoptr(Text) group = subscription_group(source->space, role, name);
        source->store->ops->count_groups(source->store, group->data, groups, source->error);
    }
    return groups;
}

/* The groups that may have rows. `rows`, which may be NULL, becomes their number, or -1. */
static GArray *read_groups(Plan *plan, const Index *index, int64_t *rows)
{
    g_autoptr(GArray) all = *plan->sieve.source->error != NULL ? NULL : list_groups(plan, index);
    GArray *groups = group_counts_new();
    int64_t sum = 0;
    for (guint i = 0; i < array_size(all); i++) {
        const GroupCount *group = &g_array_index(all, GroupCount, i);
        int64_t weight = index->weigh(&plan->sieve, group->group);
        if (weight != 0)
            g_array_append_vals(groups, &(GroupCount){text_ref(group->group), group->count}, 1);
        sum = sum < 0 || weight == WEIGHT_UNKNOWN ? -1 : sum + weight * group->count;
    }
    if (rows != NULL)
        *rows = sum;
    return groups;
}

/* The kind's first index past `after` that serves the filter. */
static const Index *const *next_index(const Plan *plan, const Index *const *after)
{
    const Index *const *all = plan->selection->kind->indexes;
    for (const Index *const *index = after == NULL ? all : after + 1; index < all + INDEXES_MAX && *index; index++)
        if ((*index)->needs == 0 || group_requirement(plan->sieve.filter, (*index)->needs) != NULL)
            return index;
    return NULL;
}

static int64_t weigh_orphans(Sieve *sieve, const Text *group)
{
    g_autoptr(Text) definition = group_name(group, 1);
    return catalog_definition(sieve->source->catalog, definition) == NULL;
}

int64_t plan_count(Plan *plan)
{
    static const Index ORPHANS = {GROUP_TOKENS, weigh_orphans, 0, 0, HINTS_UNORDERED};
    for (const Index *const *index = NULL; (index = next_index(plan, index)) != NULL;) {
        if ((*index)->settles == 0 || !group_is_only(plan->sieve.filter, (*index)->settles))
            continue;
        int64_t rows;
        g_array_unref(read_groups(plan, &ORPHANS, &rows));
        plan->sieve.has_orphans = rows > 0;
        g_array_unref(read_groups(plan, *index, &rows));
        if (rows >= 0)
            return rows;
    }
    return -1;
}

static const SortKey *first_sort_key(const Plan *plan)
{
    return plan->selection->sorting->len == 0 ? NULL : &g_array_index(plan->selection->sorting, SortKey, 0);
}

static bool follows_sorting(const Plan *plan, const Index *index)
{
    const SortKey *key = first_sort_key(plan);
    return key != NULL && (key->column->traits & BIRTH) &&
           index->order >= (key->is_descending ? HINTS_AT_ROWS : HINTS_BEFORE_ROWS);
}

/* An unsorted list is in the order of its index, so that must not depend on today's sizes. */
static const Index *choose_index(Plan *plan)
{
    const Index *const *first = next_index(plan, NULL);
    if (first == NULL || first_sort_key(plan) == NULL || next_index(plan, first) == NULL)
        return first == NULL ? NULL : *first;
    const Index *indexes[INDEXES_MAX];
    double sizes[INDEXES_MAX];
    size_t count = 0;
    double fewest = INFINITY;
    for (const Index *const *index = first; index != NULL; index = next_index(plan, index), count++) {
        g_autoptr(GArray) groups = read_groups(plan, *index, NULL);
        indexes[count] = *index;
        sizes[count] = (double)groups_total(groups);
        fewest = fmin(fewest, sizes[count]);
    }
    double share = fmin(1, ((double)plan->selection->first + (double)plan->selection->limit) / (fewest + 1));
    size_t best = 0;
    for (size_t i = 0; i < count; i++) {
        sizes[i] *= follows_sorting(plan, indexes[i]) ? share : 1;
        best = sizes[i] < sizes[best] ? i : best;
    }
    return indexes[best];
}

static HintScan range(int64_t least, int64_t most, bool is_backwards)
{
    HintKey before = {.order = least, .item = INT64_MIN};
    HintKey past = {.order = most, .item = INT64_MAX};
    memset(&past.address, UINT8_MAX, sizeof past.address);
    return (HintScan){NULL, is_backwards ? past : before, is_backwards ? before : past,
                      least <= most ? BATCH_FIRST : 0};
}

static void begin(Plan *plan)
{
    const Condition *filter = plan->sieve.filter;
    plan->has_begun = true;
    if (plan->selection->kind->indexes[0] == NULL)
        return;
    plan->choice =
        group_choice(filter, BY_RUN) != NULL ? group_choice(filter, BY_RUN) : group_choice(filter, BY_BUSINESS_KEY);
    if (plan->choice != NULL)
        return;
    plan->index = choose_index(plan);
    plan_want_values(plan);
    int64_t least = INT64_MIN;
    int64_t most = INT64_MAX;
    if (plan->index->order != HINTS_UNORDERED)
        group_bound(filter, BIRTH, &least, &most);
    plan->scan = range(plan->index->order == HINTS_AT_ROWS ? least : INT64_MIN, most,
                       first_sort_key(plan) != NULL && first_sort_key(plan)->is_descending);
}

/* A scan that goes on must not chase what is being added, or it might never end. */
static void fix_end(Plan *plan, const GArray *groups)
{
    const Row *source = plan->sieve.source;
    g_autoptr(GArray) last =
        query_hints(source->store, groups, &(HintScan){NULL, plan->scan.until, plan->scan.after, 1}, source->error);
    if (array_size(last) > 0)
        plan->scan.until = g_array_index(last, Hint, 0).key;
}

static GArray *find_groups(void *data, G_GNUC_UNUSED Store *store, G_GNUC_UNUSED GError **error)
{
    return read_groups(data, ((const Plan *)data)->index, NULL);
}

/* The groups are read again for each batch, because a run may have moved to a new one. */
static void read_hints(Plan *plan)
{
    const Row *source = plan->sieve.source;
    g_autoptr(GArray) groups = plan->index != NULL ? read_groups(plan, plan->index, NULL) : group_counts_new();
    if (plan->index == NULL)
        g_array_append_vals(groups, &(GroupCount){GROUP(GROUP_BUSINESS_KEYS, source->space), 0}, 1);
    if (plan->scan.limit == 2 * BATCH_FIRST && !scan_is_backwards(&plan->scan) && *source->error == NULL)
        fix_end(plan, groups);
    g_clear_pointer(&plan->hints, g_array_unref);
    plan->next_hint = 0;
    plan->has_prefetched = false;
    if (*source->error == NULL)
        plan->hints = plan->index != NULL
                          ? query_moving_hints(source->store, groups, find_groups, plan, &plan->scan, source->error)
                          : query_hints(source->store, groups, &plan->scan, source->error);
    bool has_more = plan->hints != NULL && plan->hints->len == plan->scan.limit;
    if (has_more)
        plan->scan.after = g_array_index(plan->hints, Hint, plan->hints->len - 1).key;
    plan->scan.limit = has_more ? MIN(2 * plan->scan.limit, BATCH_MAX) : 0;
}

static void lead_to(Plan *plan, InstanceId run, Lead *lead)
{
    /* Only the latest run at an address can be open. */
    if (plan->selection->kind->list_history == NULL)
        run.ordinal = 0;
    lead->run = run;
    lead->has_run = !g_hash_table_contains(plan->seen, &run);
    /* Three more bytes and the NUL keep the next one aligned. */
    char padded[sizeof run + 3] = {0};
    memcpy(padded, &run, sizeof run);
    if (lead->has_run)
        g_hash_table_add(plan->seen, g_string_chunk_insert_len(plan->seen_runs, padded, sizeof padded));
}

static bool parse_run(const Text *text, InstanceId *run)
{
    const char *colon = strrchr(text->data, ':');
    const char *id = colon == NULL ? text->data : colon + 1;
    return id_parse(id, strcspn(id, "."), run);
}

static void prefetch_choices(Plan *plan)
{
    const GPtrArray *choices = plan->choice->choices;
    g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(Address));
    for (guint i = plan->next_choice; i < choices->len && addresses->len < BATCH_MAX; i++) {
        InstanceId run;
        if (parse_run(value_content(choices->pdata[i]), &run))
            g_array_append_val(addresses, run.address);
    }
    query_pin(plan->sieve.source->store, addresses);
    plan->has_prefetched = true;
}

static bool follow_choice(Plan *plan, Lead *lead)
{
    const Condition *choice = plan->choice;
    if (choice == NULL || plan->next_choice == (choice->choices == NULL ? 1 : choice->choices->len))
        return false;
    const Text *text =
        value_content(choice->choices == NULL ? choice->operand : choice->choices->pdata[plan->next_choice]);
    if (choice->choices != NULL && !(choice->traits & BY_BUSINESS_KEY) && store_is_view(plan->sieve.source->store) &&
        (!plan->has_prefetched || plan->next_choice % BATCH_MAX == 0))
        prefetch_choices(plan);
    plan->next_choice++;
    InstanceId run;
    if (choice->traits & BY_BUSINESS_KEY)
        plan->scan = range(key_route(text), key_route(text), false);
    else if (parse_run(text, &run))
        lead_to(plan, run, lead);
    return true;
}

bool plan_next(Plan *plan, Lead *lead)
{
    *lead = (Lead){0};
    if (!plan->has_begun) {
        begin(plan);
    } else if (plan->next_hint < array_size(plan->hints)) {
        if (!plan->has_prefetched)
            query_prefetch(plan->sieve.source->store, plan->hints, plan->next_hint, BATCH_MAX);
        plan->has_prefetched = true;
        const Hint *hint = &g_array_index(plan->hints, Hint, plan->next_hint++);
        lead_to(plan, (InstanceId){hint->key.address, hint_ordinal(hint)}, lead);
        lead->has_time = plan->index != NULL && follows_sorting(plan, plan->index);
        lead->time = hint->key.order;
    } else if (plan->scan.limit > 0) {
        const Row *source = plan->sieve.source;
        if (value_seek_go_on(&plan->seek, source->store, g_hash_table_size(plan->seen), source->error))
            (plan->seek.leads != NULL ? plan_read_lead : read_hints)(plan);
    } else {
        return follow_choice(plan, lead);
    }
    return true;
}
