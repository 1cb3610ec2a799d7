#include "workflow/replay.h"

#include "workflow/difference.h"

/* What must be known of a whole history before any of it is replayed, since a restart discards earlier turns. */
typedef struct {
    Item start; /* Borrowed, and with the time at which the run began. */
    int64_t position;
    int64_t restarted_at;
    GPtrArray *turns;        /* Those that count. */
    const Text *recorded_by; /* The build that took the last. */
} Outline;

static Outline outline_of(const GArray *items)
{
    Outline outline = {.start = *item_at(items, 0), .turns = g_ptr_array_new()};
    const Text *build = NULL;
    for (size_t i = 1; i < items->len; i++) {
        Item *item = item_at(items, i);
        if (item->kind == ITEM_BEGIN) {
            outline.start.time = item->time;
        } else if (item->kind == ITEM_AGENT) {
            build = item->build;
        } else if (item->kind == ITEM_TURN) {
            g_ptr_array_add(outline.turns, item);
            outline.recorded_by = build;
            outline.position++;
        } else if (item->kind == ITEM_RESTART) {
            g_ptr_array_set_size(outline.turns, (int)CLAMP(item->kept_turns, 0, outline.turns->len));
            outline.restarted_at = ++outline.position;
        }
    }
    return outline;
}

/* Reads the turn that begins at `first`, takes it if it counts, and returns the index after it. */
static size_t replay_turn(pawl_workflow *workflow, const GArray *items, size_t first, bool counts, GHashTable *pending)
{
    g_autoptr(GPtrArray) outcomes = g_ptr_array_new();
    /* Copies that borrow their texts. */
    g_autoptr(GArray) commands = g_array_new(FALSE, FALSE, sizeof(Item));
    size_t i = first + 1;
    for (; i < items->len && item_at(items, i)->kind != ITEM_TURN && item_at(items, i)->kind != ITEM_RESTART; i++) {
        Item *item = item_at(items, i);
        void *outcome;
        if (item->kind == ITEM_OUTCOME)
            g_hash_table_insert(pending, GSIZE_TO_POINTER(item->ref), item);
        else if (item->kind == ITEM_COMMAND)
            g_array_append_val(commands, *item);
        else if (item->kind == ITEM_WITHDRAW)
            g_hash_table_remove(pending, GSIZE_TO_POINTER(item->ref));
        else if (item->kind == ITEM_DELIVER &&
                 g_hash_table_steal_extended(pending, GSIZE_TO_POINTER(item->ref), NULL, &outcome))
            g_ptr_array_add(outcomes, outcome);
    }
    Turn turn = {.is_replay = true, .recorded = (const Item *)commands->data, .recorded_count = commands->len};
    if (counts)
        execution_take_turn(workflow, &turn, item_at(items, first)->time, (const Item **)outcomes->pdata,
                            outcomes->len);
    return i;
}

static int compare_places(const void *a, const void *b)
{
    return (a > b) - (a < b);
}

/* One version's run through the history. */
static pawl_workflow *pass(const History *history, const Outline *outline, const pawl_version *version,
                           GPtrArray *undelivered)
{
    const GArray *items = history->items;
    pawl_workflow *workflow = execution_new(history->definition, version, history->id, &outline->start);
    if (items->len == 1)
        return workflow;
    g_autoptr(GHashTable) pending = g_hash_table_new(NULL, NULL);
    size_t turns = 0;
    int64_t next_step = 0;
    /* What follows the start or a restart is read like a turn that does not count. */
    for (size_t i = 0; i < items->len && !workflow->is_stopped;) {
        const Item *item = item_at(items, i);
        bool counts = turns < outline->turns->len && outline->turns->pdata[turns] == item;
        if (counts && next_step != 0)
            workflow->next_step = next_step;
        turns += counts;
        next_step = item->kind == ITEM_RESTART ? item->next_step : 0;
        if (item->kind == ITEM_RESTART)
            g_hash_table_remove_all(pending);
        i = replay_turn(workflow, items, i, counts, pending);
    }
    if (workflow->is_stopped)
        return workflow;
    if (next_step != 0)
        workflow->next_step = next_step;
    g_autoptr(GList) left = g_list_sort(g_hash_table_get_values(pending), compare_places);
    for (GList *link = left; link != NULL && undelivered != NULL; link = link->next)
        g_ptr_array_add(undelivered, link->data);
    return workflow;
}

/* For an instance that began before there were versions: the first that its history fits. */
static void choose_version(Replay *replayed, const History *history, const Outline *outline, GPtrArray *undelivered)
{
    const Definition *definition = history->definition;
    g_autoptr(pawl_workflow) furthest = NULL;
    g_autoptr(GString) misfits = g_string_new(NULL);
    for (size_t i = 0; i < definition->version_count; i++) {
        g_autoptr(pawl_workflow) tried = pass(history, outline, &definition->versions[i], undelivered);
        const char *name = tried->version->name;
        if (!tried->is_stopped) {
            replayed->workflow = g_steal_pointer(&tried);
            replayed->note = i == 0 ? g_strdup("It began before the workflow had versions, so it takes the first.")
                                    : g_strdup_printf("It began before the workflow had versions. Its history does not "
                                                      "fit %s, and %s is the first that it fits.",
                                                      misfits->str, name);
            return;
        }
        g_string_append_printf(misfits, "%s%s (at step %" PRId64 ")", i > 0 ? " or " : "", name, tried->next_step);
        if (furthest == NULL || tried->next_step > furthest->next_step) {
            g_clear_pointer(&furthest, execution_free);
            furthest = g_steal_pointer(&tried);
        }
    }
    if (furthest != NULL && furthest->failure.difference != NULL)
        fail_as_unmatched(furthest, outline->recorded_by);
    replayed->workflow = g_steal_pointer(&furthest);
}

Replay replay(const History *history, GPtrArray *undelivered)
{
    const Definition *definition = history->definition;
    g_assert(definition->versions != NULL && definition->version_count > 0);
    const pawl_version *latest = &definition->versions[definition->version_count - 1];
    const pawl_version *version = history->version == NULL ? latest : NULL;
    for (size_t i = 0; version == NULL && i < definition->version_count; i++)
        if (text_is(history->version, definition->versions[i].name))
            version = &definition->versions[i];
    Outline outline = outline_of(history->items);
    Replay replayed = {.position = outline.position, .restarted_at = outline.restarted_at};
    if (text_is(history->version, definition->name) && (version == NULL || definition->version_count > 1)) {
        choose_version(&replayed, history, &outline, undelivered);
    } else if (version != NULL) {
        replayed.workflow = pass(history, &outline, version, undelivered);
    } else {
        replayed.workflow = execution_new(definition, latest, history->id, &outline.start);
        execution_fail(replayed.workflow,
                       g_strdup_printf("Workflow %s is not defined in this process", text_string(history->version)),
                       NULL);
    }
    g_ptr_array_unref(outline.turns);
    return replayed;
}

/* ---- Where a workflow sees its cancellation. The history records that choice as the order of deliveries. ---- */

bool needs_trials(const GArray *items)
{
    bool has_cancellation = false;
    bool has_success = false;
    for (size_t i = 0; i < items->len; i++) {
        has_cancellation |= is_cancellation(item_at(items, i));
        has_success |= is_success(item_at(items, i));
    }
    return has_cancellation && has_success;
}

static GHashTable *steps_after(const History *history, const GPtrArray *outcomes)
{
    Replay spare = replay(history, NULL);
    Turn turn = {.steps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    execution_take_turn(spare.workflow, &turn, spare.workflow->clock, (const Item **)outcomes->pdata, outcomes->len);
    execution_free(spare.workflow);
    g_free(spare.note);
    return turn.steps;
}

static gboolean is_in(void *step, G_GNUC_UNUSED void *value, void *others)
{
    return g_hash_table_contains(others, step);
}

static bool lead_to_same_step(const History *history, const GPtrArray *one, const GPtrArray *other)
{
    g_autoptr(GHashTable) steps = steps_after(history, one);
    g_autoptr(GHashTable) others = steps_after(history, other);
    return g_hash_table_find(steps, is_in, others) != NULL;
}

/* Results go before a cancellation, in a turn of their own, and the steps that they lead to then fail. But a step that
 * the cancellation would lead to as well is clean-up, and must run. So then the cancellation goes first. */
static void place_cancellation(GPtrArray *outcomes, unsigned index, const History *history)
{
    g_ptr_array_insert(outcomes, 0, g_ptr_array_steal_index(outcomes, index));
    /* An error would start a clean-up that the cancellation then cuts off, so it gives way to that. */
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    unsigned to_last_success = 0;
    for (size_t i = 1; i < outcomes->len; i++) {
        const Item *outcome = outcomes->pdata[i];
        if (is_success(outcome) || outcome->ref < 0)
            g_ptr_array_add(results, (Item *)outcome);
        if (is_success(outcome))
            to_last_success = results->len;
    }
    g_ptr_array_set_size(results, (int)to_last_success);
    if (results->len > 0 && (history == NULL || !lead_to_same_step(history, results, outcomes))) {
        g_ptr_array_set_size(outcomes, 0);
        g_ptr_array_extend(outcomes, results, NULL, NULL);
    }
}

int64_t arrange(const pawl_workflow *workflow, GPtrArray *outcomes, const History *history)
{
    unsigned kept = 0;
    int cancellation = -1;
    for (size_t i = 0; i < outcomes->len; i++) {
        const Item *outcome = outcomes->pdata[i];
        if (!execution_awaits(workflow, outcome))
            continue;
        if (is_cancellation(outcome))
            cancellation = (int)kept;
        outcomes->pdata[kept++] = (Item *)outcome;
    }
    /* After a restart from the first turn, the server would take that turn's steps for clean-up, and run them. */
    g_ptr_array_set_size(outcomes, cancellation >= 0 && !workflow->has_begun ? 0 : (int)kept);
    if (cancellation >= 0 && outcomes->len > 0)
        place_cancellation(outcomes, (unsigned)cancellation, history);
    int64_t clock = workflow->clock;
    for (size_t i = 0; i < outcomes->len; i++)
        clock = MAX(clock, ((const Item *)outcomes->pdata[i])->time);
    return clock;
}

void catch_up(pawl_workflow *workflow, const GPtrArray *undelivered)
{
    while (!workflow->is_stopped && !workflow->has_returned) {
        g_autoptr(GPtrArray) outcomes = g_ptr_array_copy((GPtrArray *)undelivered, NULL, NULL);
        int64_t clock = arrange(workflow, outcomes, NULL);
        if (outcomes->len == 0 && workflow->has_begun)
            return;
        execution_take_turn(workflow, &(Turn){0}, clock, (const Item **)outcomes->pdata, outcomes->len);
    }
}
