/* One task's or workflow's queues from close by: their deepest keys, and what waits in them. */
#include "api/http/routes.h"
#include "api/http/work/queues.h"

static void run_for_name(Exchange *exchange, bool (*write)(Listing *listing, Store *store, GError **error))
{
    Listing *listing = queue_listing_new(exchange, write);
    listing->blanks = blanks_new();
    if (listing->name == NULL && exchange->error == NULL)
        fail(&exchange->error, PAWL_ERROR_INVALID, "the parameter \"task\" or \"workflow\" is required");
    listing_run(listing);
}

/* `joined` has one for each KeyUse, or is NULL. Only those that the policy has a path for are shown. */
static void put_keys(const Listing *listing, const char *joined)
{
    static const char *const USES[KEY_USES] = {"concurrency", "rate", "fairness"};
    const Policy *policy = policy_find(catalog_policies(listing->catalog), listing->policy_kind, listing->name);
    g_auto(GStrv) keys = g_strsplit(joined != NULL ? joined : "", SEPARATOR, KEY_USES);
    put_object(listing->out, "keys");
    for (size_t use = 0; policy != NULL && use < KEY_USES && keys[use] != NULL; use++) {
        if (policy->paths[use] != NULL)
            put_string(listing->out, USES[use], keys[use]);
    }
    end_object(listing->out);
}

static int compare_depths(gconstpointer left, gconstpointer right)
{
    const GroupCount *a = left;
    const GroupCount *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : text_compare(a->group, b->group);
}

static void put_line(Listing *listing, const GroupCount *line, const Hint *first, size_t prefix_size)
{
    GString *out = listing->out;
    g_autoptr(Text) queue = group_name(line->group, LINE_FIRST_KEY - 1);
    put_object(out, NULL);
    put_keys(listing, line->group->data + prefix_size + text_size(queue) + 1);
    put_string(out, "queue", queue != NULL ? queue->data : DEFAULT_QUEUE);
    put_int(out, "held", line->count);
    put_time(out, "firstAt", (int64_t)((uint64_t)first->key.order % LINE_PRIORITY_SPAN >> SEQUENCE_BITS));
    leave_line_blank(listing->blanks, out, line->group);
    end_object(out);
}

static bool write_keys(Listing *listing, Store *store, GError **error)
{
    g_autoptr(Text) digit = text_printf("%d", listing->policy_kind);
    g_autoptr(GPtrArray) prefixes = g_ptr_array_new();
    g_autoptr(Text) prefix = GROUP(GROUP_LINES, listing->space, digit, listing->name, NULL);
    g_ptr_array_add(prefixes, prefix);
    g_autoptr(GArray) lines =
        listing_offset(listing, &listing->offset, error) ? query_prefixes(store, prefixes, error) : NULL;
    if (array_size(lines) == 0)
        return lines != NULL;
    g_array_sort(lines, compare_depths);
    g_autoptr(GArray) page = groups_slice(lines, listing->offset, listing->limit);
    g_autoptr(GArray) firsts =
        query_hints_of_each(store, page, &(HintScan){NULL, HINT_KEY_FIRST, HINT_KEY_LAST, 1}, error);
    /* In a cluster a line may have run dry since it was counted. */
    for (guint i = 0, next = 0; i < page->len && next < array_size(firsts); i++) {
        const GroupCount *line = &g_array_index(page, GroupCount, i);
        if (text_equal(line->group, g_array_index(firsts, Hint, next).group))
            put_line(listing, line, &g_array_index(firsts, Hint, next++), prefix->size);
    }
    listing->total = lines->len;
    if (lines->len - listing->offset > page->len)
        listing->next = text_printf("%" PRId64, listing->offset + page->len);
    return firsts != NULL;
}

void get_queue_keys(Exchange *exchange)
{
    run_for_name(exchange, write_keys);
}

static bool put_waiting(Listing *listing, Store *store, const Hint *hint, GError **error)
{
    const Record *record = listing_record(listing, store, &hint->key.address, error);
    if (record == NULL)
        return query_pass_over_unreadable(error);
    const Step *task = listing->policy_kind == POLICY_TASK ? record_step(record, hint->key.item) : NULL;
    /* In a cluster it may have gone on since its hint was read. */
    if (listing->policy_kind == POLICY_TASK
            ? task == NULL || task->phase != PHASE_QUEUED || !text_equal(task->name, listing->name)
            : !record_wants_decision(record) && !run_waits_to_begin(record))
        return true;
    const Placement *placement = task != NULL ? &task->placement : &record->run.placement;
    GString *out = listing->out;
    InstanceId id = record_id(record);
    put_object(out, NULL);
    put_id(out, "instance", &id);
    put_text(out, "workflow", record_workflow(record));
    put_text(out, "key", record->key);
    put_real(out, "step", task != NULL ? (double)task->number : NAN);
    put_string(out, "queue", placement->queue != NULL ? placement->queue->data : DEFAULT_QUEUE);
    put_int(out, "priority", task != NULL ? task_priority(task) : placement->priority);
    put_keys(listing, placement->stage != GATE_NONE ? text_string(placement->keys) : NULL);
    put_flag(out, "held", placement->stage == GATE_IN_LINE);
    put_time(out, "since", task != NULL ? task->since : task_order_time(hint->key.order));
    leave_blank(listing->blanks, out, record, task);
    end_object(out);
    listing->count++;
    return true;
}

/* Sets `next` if the page ends among the groups of that letter. */
static bool put_waiting_under(Listing *listing, Store *store, char letter, HintKey after, GError **error)
{
    g_autoptr(GArray) groups =
        query_groups(store, (char[]){letter, '\0'}, (const Text *[]){listing->space, listing->name}, 2, error);
    if (array_size(groups) == 0)
        return groups != NULL;
    size_t room = listing->limit - listing->count;
    g_autoptr(GArray) hints = query_hints(store, groups, &(HintScan){NULL, after, HINT_KEY_LAST, room + 1}, error);
    query_prefetch(store, hints, 0, room);
    for (guint i = 0; i < array_size(hints); i++) {
        if (i == room) {
            g_autoptr(Text) key = i == 0 ? text_from("") : hint_key_format(&g_array_index(hints, Hint, i - 1).key);
            listing->next = text_printf("%c%s", letter, key->data);
        } else if (!put_waiting(listing, store, &g_array_index(hints, Hint, i), error)) {
            return false;
        }
    }
    return hints != NULL;
}

/* What is ready comes before what is held. A cursor is the letter of its groups, and any key that it lies past. */
static bool write_waiting(Listing *listing, Store *store, GError **error)
{
    const char *letter = backlog_letters(listing->policy_kind);
    HintKey after = HINT_KEY_FIRST;
    if (listing->cursor != NULL) {
        const char *cursor = listing->cursor->data;
        letter = cursor[0] == '\0' ? NULL : strchr(letter, cursor[0]);
        if (letter == NULL || (cursor[1] != '\0' && !hint_key_parse(cursor + 1, &after)))
            return listing_fail_cursor(error);
    }
    for (; *letter != '\0' && listing->next == NULL; letter++, after = HINT_KEY_FIRST) {
        if (!put_waiting_under(listing, store, *letter, after, error))
            return false;
    }
    return true;
}

void get_queue_waiting(Exchange *exchange)
{
    run_for_name(exchange, write_waiting);
}
