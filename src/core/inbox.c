#include "core/inbox.h"

#include <string.h>

/* Leads from a name to an event or a step. `name` is borrowed from that event or step. */
typedef struct {
    const char *name;
    size_t size;
    int64_t number;
} Mention;

static int compare_names(const Mention *a, const Mention *b)
{
    return a->size != b->size ? COMPARE(a->size, b->size) : memcmp(a->name, b->name, a->size);
}

static int compare_mentions(gconstpointer left, gconstpointer right, G_GNUC_UNUSED gpointer unused)
{
    const Mention *a = left;
    const Mention *b = right;
    int by_name = compare_names(a, b);
    return by_name != 0 ? by_name : COMPARE(a->number, b->number);
}

/* Steps `mention` to the next name of a joined list. Its name is NULL before the first. */
static bool next_name(const Text *names, Mention *mention)
{
    const char *start = mention->name == NULL ? names->data : mention->name + mention->size + 1;
    if (start > names->data + names->size)
        return false;
    mention->name = start;
    mention->size = strcspn(start, SEPARATOR);
    return true;
}

static void set_mentioned(GTree **index, const Text *names, int64_t number, bool mentioned)
{
    if (*index == NULL)
        *index = g_tree_new_full(compare_mentions, NULL, g_free, NULL);
    for (Mention mention = {.number = number}; next_name(names, &mention);) {
        if (mentioned)
            g_tree_insert(*index, g_memdup2(&mention, sizeof mention), NULL);
        else
            g_tree_remove(*index, &mention);
    }
}

/* The least number under any of `names`, or 0. */
static int64_t first_mentioned(GTree *index, const Text *names)
{
    int64_t least = 0;
    for (Mention wanted = {0}; index != NULL && next_name(names, &wanted);) {
        GTreeNode *node = g_tree_lower_bound(index, &wanted);
        const Mention *found = node == NULL ? NULL : g_tree_node_key(node);
        if (found != NULL && compare_names(found, &wanted) == 0 && (least == 0 || found->number < least))
            least = found->number;
    }
    return least;
}

static void event_free(void *event)
{
    schema_clear(&EVENT_SCHEMA, event);
    g_free(event);
}

void inbox_clear(Inbox *inbox)
{
    g_clear_pointer(&inbox->free, g_tree_unref);
    g_clear_pointer(&inbox->listeners, g_tree_unref);
    g_clear_pointer(&inbox->events, g_tree_unref);
}

Event *inbox_event(const Inbox *inbox, int64_t number)
{
    return tree_find(inbox->events, &number);
}

static void count_handled(Inbox *inbox, const Event *event)
{
    inbox->handled++;
    inbox->handled_bytes += text_size(event->value);
}

void inbox_add(Inbox *inbox, Event *event)
{
    numbered_insert(&inbox->events, &event->number, event, event_free);
    set_mentioned(&inbox->free, event->name, event->number, !event->taken);
    inbox->bytes += text_size(event->value);
    if (event->handled)
        count_handled(inbox, event);
}

void inbox_remove(Inbox *inbox, Event *event)
{
    set_mentioned(&inbox->free, event->name, event->number, false);
    inbox->bytes -= text_size(event->value);
    if (event->handled) {
        inbox->handled--;
        inbox->handled_bytes -= text_size(event->value);
    }
    g_tree_remove(inbox->events, &event->number);
}

void inbox_set_taken(Inbox *inbox, Event *event, bool taken)
{
    event->taken = taken;
    set_mentioned(&inbox->free, event->name, event->number, !taken);
}

void inbox_set_handled(Inbox *inbox, Event *event)
{
    if (event->handled)
        return;
    event->handled = true;
    count_handled(inbox, event);
    while (inbox->handled > HANDLED_EVENTS_KEPT || inbox->handled_bytes > HANDLED_BYTES_KEPT) {
        Event *oldest = tree_first_value(inbox->events);
        if (oldest->taken || !oldest->handled)
            break;
        inbox_remove(inbox, oldest);
    }
}

void inbox_listen(Inbox *inbox, const Step *wait)
{
    set_mentioned(&inbox->listeners, wait->events, wait->number, true);
}

void inbox_stop_listening(Inbox *inbox, const Step *wait)
{
    set_mentioned(&inbox->listeners, wait->events, wait->number, false);
}

int64_t inbox_first_listener(const Inbox *inbox, const Text *name)
{
    return first_mentioned(inbox->listeners, name);
}

Event *inbox_first_for(const Inbox *inbox, const Step *wait)
{
    return inbox_event(inbox, first_mentioned(inbox->free, wait->events));
}
