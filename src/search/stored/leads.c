#include "search/stored/leads.h"

#include "core/attributes.h"
#include "core/hints.h"
#include "core/removal.h"
#include "engine/queries.h"
#include "search/stored/sources.h"

#define LEADS_MAX 65536
#define HINTS_IN_READ 1024
#define HOMES_IN_READ 64

struct Leads {
    Listings *listings;
    GArray *sources;
    bool is_timed;
    GTree *all;         /* A set of Lead. */
    GHashTable *models; /* By model_of_group: an int64_t, its open runs less its processes. See find_models. */
    bool is_too_many;

    /* How far it has got. */
    guint source;
    GPtrArray *names; /* Of Text: the groups that are left of that source or, for homes, the workflows. */
    HintKey after;
    guint choice;
};

static int compare_leads(gconstpointer left, gconstpointer right, gpointer data)
{
    const Lead *a = left;
    const Lead *b = right;
    const Leads *leads = data;
    int order = hint_key_compare(&(HintKey){a->started_at, a->id.address, a->id.ordinal},
                                 &(HintKey){b->started_at, b->id.address, b->id.ordinal});
    return leads->is_timed && leads->listings->search->descends ? -order : order;
}

Leads *leads_new(Listings *listings, GArray *sources, int64_t least, int64_t most)
{
    Leads *leads = g_new(Leads, 1);
    *leads = (Leads){listings, sources, true, g_tree_new_full(compare_leads, leads, g_free, NULL),
                     .models = text_table_new(g_free)};
    FOR_EACH_IN (Source, source, sources) {
        leads->is_timed &= source->kind == BY_TEXT_ATTRIBUTE || source->kind == BY_LISTINGS;
        if (source->kind == BY_TEXT_ATTRIBUTE) {
            source->most = MIN(source->most, source->least + CLAMP(most, 0, ATTRIBUTE_TIME_SPAN - 1));
            source->least += CLAMP(least, 0, ATTRIBUTE_TIME_SPAN - 1);
        } else if (source->kind == BY_LISTINGS || source->kind == BY_OPEN_CODE) {
            source->least = least;
            source->most = most;
        }
    }
    return leads;
}

void leads_free(Leads *leads)
{
    g_array_unref(leads->sources);
    g_tree_unref(leads->all);
    g_hash_table_unref(leads->models);
    g_clear_pointer(&leads->names, g_ptr_array_unref);
    g_free(leads);
}

static void add_lead(Leads *leads, Lead lead)
{
    leads->is_too_many |= g_tree_nnodes(leads->all) >= LEADS_MAX;
    if (!leads->is_too_many)
        g_tree_insert(leads->all, g_memdup2(&lead, sizeof lead), NULL);
}

static void add_hint(Leads *leads, const Source *source, const Hint *hint)
{
    bool is_attribute = source->kind == BY_TEXT_ATTRIBUTE || source->kind == BY_ATTRIBUTE;
    int64_t time = is_attribute ? hint->key.order % ATTRIBUTE_TIME_SPAN : hint->key.order;
    uint32_t ordinal = is_attribute ? (uint32_t)hint->key.item : hint_ordinal(hint);
    add_lead(leads, (Lead){leads->is_timed ? time : 0, {hint->key.address, ordinal}});
}

static bool may_accept_name(const Condition *test, const Text *group, size_t index)
{
    g_autoptr(Text) name = group_name(group, index);
    g_autoptr(Value) scalar = name == NULL ? NULL : scalar_string(name->data, name->size);
    return scalar != NULL && (test->test == OPERATOR_WORDS || test_accepts(test, scalar));
}

/* The id that its definition would have, up to the version. NULL if it can have none. */
static Text *model_of_run(const Record *run)
{
    bool may_be_one = run->kind == RECORD_WORKFLOW && run->run.version != NULL;
    return may_be_one ? text_printf("%s:%s", run->workflow->data, run->run.version->data) : NULL;
}

/* The same for a group of tokens or of called processes. */
static Text *model_of_group(const Text *group)
{
    g_autoptr(Text) definition = group_name(group, 1);
    const char *end = definition == NULL ? NULL : strrchr(definition->data, ':');
    return end == NULL ? NULL : text_new(definition->data, (size_t)(end - definition->data));
}

static bool is_of_model(const Leads *leads, const Record *run)
{
    g_autoptr(Text) model = model_of_run(run);
    const int64_t *surplus = model == NULL ? NULL : g_hash_table_lookup(leads->models, model);
    return surplus != NULL && *surplus == 0;
}

static void count_processes(Leads *leads, const GroupCount *tokens)
{
    g_autoptr(Text) element = group_name(tokens->group, 2);
    g_autoptr(Text) model = element != NULL ? NULL : model_of_group(tokens->group);
    if (model == NULL)
        return;
    if (!g_hash_table_contains(leads->models, model))
        g_hash_table_insert(leads->models, text_ref(model), g_new0(int64_t, 1));
    *(int64_t *)g_hash_table_lookup(leads->models, model) -= tokens->count;
}

/* Code with a model's name and version shares its listings. There is none if those have as many open runs as the model
 * has processes, and none of these can be a called one. No commit comes between the counts. */
static bool find_models(Leads *leads, const GArray *tokens, Store *store, GError **error)
{
    g_hash_table_remove_all(leads->models);
    FOR_EACH_IN (const GroupCount, group, tokens)
        count_processes(leads, group);
    if (g_hash_table_size(leads->models) == 0)
        return true;
    g_autoptr(GArray) groups =
        query_letters(store, GROUP_WORKFLOW_RUNS GROUP_CALLED, leads->listings->search->space, error);
    if (groups == NULL)
        return false;
    FOR_EACH_IN (const GroupCount, group, groups) {
        const Listed *listed = listings_find(leads->listings, group->group);
        g_autoptr(Text) model = listed == NULL ? model_of_group(group->group) : model_of_run(listed->stand_in);
        int64_t *surplus = model == NULL ? NULL : g_hash_table_lookup(leads->models, model);
        if (surplus != NULL && listed == NULL)
            g_hash_table_remove(leads->models, model);
        else if (surplus != NULL && group_is_of_open_runs(group->group))
            *surplus += group->count;
    }
    return true;
}

static bool has_listing(Leads *leads, const Source *source, Text *group)
{
    const Listed *listed = listings_find(leads->listings, group);
    return listed != NULL && listed->passing != PASS_NONE && listed_passing(listed, source->condition) != PASS_NONE &&
           (source->kind == BY_LISTINGS || !is_of_model(leads, listed->stand_in));
}

static bool has_group(Leads *leads, const Source *source, Text *group)
{
    if (source->kind == BY_LISTINGS || source->kind == BY_OPEN_CODE)
        return has_listing(leads, source, group);
    if (source->is_one_group)
        return text_equal(group, source->prefix);
    if (source->prefix == NULL || !g_str_has_prefix(group->data, source->prefix->data))
        return false;
    if (source->kind != BY_USER_TASKS)
        return may_accept_name(source->condition, group, 2);
    const Field *field = &source->condition->field;
    return field_task_member(field) != TASK_ASSIGNEE || may_accept_name(source->condition, group, 1);
}

void leads_note_hint(Leads *leads, const Hint *hint)
{
    FOR_EACH_IN (const Source, source, leads->sources) {
        if (hint->key.order >= source->least && hint->key.order <= source->most &&
            has_group(leads, source, hint->group))
            add_hint(leads, source, hint);
    }
}

static void add_ids(Leads *leads, const Source *source, const Store *store)
{
    const Value *scalar;
    for (guint i = 0; (scalar = test_choice(source->condition, i)) != NULL; i++) {
        const Text *text = value_content(scalar);
        InstanceId id;
        if (text != NULL && id_parse(text->data, text->size, &id) &&
            partitions_have(&store->focus, address_partition(&id.address)))
            add_lead(leads, (Lead){.id = id});
    }
}

static void list_workflows(Leads *leads)
{
    g_autoptr(GHashTable) seen = text_table_new(NULL);
    FOR_EACH_VALUE (const Listed, listed, leads->listings->groups) {
        if (listed->passing != PASS_NONE && g_hash_table_add(seen, text_ref(listed->stand_in->workflow)))
            g_ptr_array_add(leads->names, text_ref(listed->stand_in->workflow));
    }
}

static void add_if_wanted(Leads *leads, const Source *source, Text *group, int64_t count)
{
    if (!has_group(leads, source, group))
        return;
    g_ptr_array_add(leads->names, text_ref(group));
    leads->is_too_many |= count > LEADS_MAX && source->least <= -UNBOUNDED && source->most >= UNBOUNDED;
}

/* With no address and an item of -1, a key lies just before all hints of its order. */
static HintKey edge_of(const Leads *leads, const Source *source, bool is_start)
{
    bool is_lower = is_start != leads->listings->search->descends;
    return (HintKey){.order = is_lower ? source->least : source->most + 1, .item = -1};
}

static bool begin_source(Leads *leads, const Source *source, Store *store, GError **error)
{
    leads->names = g_ptr_array_new_with_free_func((GDestroyNotify)text_unref);
    g_autoptr(GArray) groups = group_counts_new();
    if (source->kind == BY_IDS) {
        add_ids(leads, source, store);
    } else if (source->kind == BY_HOMES) {
        list_workflows(leads);
    } else if (source->is_one_group) {
        add_if_wanted(leads, source, source->prefix, 0);
    } else if (source->prefix == NULL) {
        FOR_EACH_VALUE (const Listed, listed, leads->listings->groups)
            add_if_wanted(leads, source, listed->group, listed->count);
    } else if (!store->ops->count_groups(store, source->prefix->data, groups, error)) {
        return false;
    }
    FOR_EACH_IN (const GroupCount, group, groups)
        add_if_wanted(leads, source, group->group, group->count);
    leads->after = edge_of(leads, source, true);
    return source->kind != BY_TOKENS || find_models(leads, groups, store, error);
}

static Text *last_name(const Leads *leads)
{
    return leads->names->pdata[leads->names->len - 1];
}

static void drop_name(Leads *leads)
{
    g_ptr_array_set_size(leads->names, (int)leads->names->len - 1);
}

static bool read_hints(Leads *leads, const Source *source, Store *store, GError **error)
{
    HintScan scan = {last_name(leads), leads->after, edge_of(leads, source, false), HINTS_IN_READ};
    g_autoptr(GArray) hints = hint_array_new();
    if (source->least <= source->most && !query_group_hints(store, &scan, hints, error))
        return false;
    FOR_EACH_IN (const Hint, hint, hints) {
        add_hint(leads, source, hint);
        leads->after = hint->key;
    }
    if (hints->len < scan.limit) {
        drop_name(leads);
        leads->after = edge_of(leads, source, true);
    }
    return true;
}

static bool read_homes(Leads *leads, const Source *source, Store *store, GError **error)
{
    g_autoptr(GArray) homes = g_array_new(FALSE, FALSE, sizeof(Address));
    for (size_t tries = 0; tries < HOMES_IN_READ && leads->names->len > 0; tries++) {
        const Value *key = test_choice(source->condition, leads->choice++);
        if (key == NULL) {
            drop_name(leads);
            leads->choice = 0;
        } else if (scalar_type(key) == SCALAR_STRING) {
            Address home = address_of_key(leads->listings->search->space, last_name(leads), value_content(key));
            if (partitions_have(&store->focus, address_partition(&home)))
                g_array_append_val(homes, home);
        }
    }
    if (homes->len > 1 && store->ops->prefetch != NULL &&
        !store->ops->prefetch(store, (const Address *)homes->data, homes->len, error))
        return false;
    FOR_EACH_IN (const Address, home, homes) {
        g_autoptr(Record) record = query_record(store, home, false, error);
        if (record == NULL && !query_pass_over_unreadable(error))
            return false;
        for (int64_t ordinal = 0;
             record != NULL && !leads->is_too_many && (ordinal = record_run_after(record, ordinal)) != 0;)
            add_lead(leads, (Lead){.id = {*home, (uint32_t)ordinal}});
    }
    return true;
}

bool leads_collect(Leads *leads, Store *store, GError **error)
{
    const Source *source = &g_array_index(leads->sources, Source, leads->source);
    if (leads->names == NULL && !begin_source(leads, source, store, error))
        return false;
    if (leads->names->len > 0 && !(source->kind == BY_HOMES ? read_homes : read_hints)(leads, source, store, error))
        return false;
    if (leads->names->len == 0) {
        g_clear_pointer(&leads->names, g_ptr_array_unref);
        leads->source++;
    }
    return true;
}

bool leads_are_complete(const Leads *leads)
{
    return leads->source == leads->sources->len && !leads->is_too_many;
}

bool leads_are_too_many(const Leads *leads)
{
    return leads->is_too_many;
}

bool leads_come_in_order(const Leads *leads)
{
    return leads->sources->len == 1 && g_array_index(leads->sources, Source, 0).kind == BY_TEXT_ATTRIBUTE;
}

bool leads_are_timed(const Leads *leads)
{
    return leads->is_timed;
}

int64_t leads_count(const Leads *leads)
{
    return g_tree_nnodes(leads->all);
}

bool leads_take(Leads *leads, Lead *lead)
{
    GTreeNode *first = tree_first(leads->all);
    if (first == NULL)
        return false;
    *lead = *(const Lead *)g_tree_node_key(first);
    return g_tree_remove(leads->all, lead);
}
