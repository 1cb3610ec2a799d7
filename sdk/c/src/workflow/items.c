#include "workflow/items.h"

#include "connection/fields.h"

Item item_copy(const Item *item)
{
    Text *texts[] = {item->command, item->name, item->key, item->value, item->target};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        text_ref(texts[i]);
    return *item;
}

void item_clear(Item *item)
{
    Text *texts[] = {item->command, item->name, item->key, item->value, item->target};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        text_unref(texts[i]);
}

GArray *items_new(void)
{
    GArray *items = g_array_new(FALSE, FALSE, sizeof(Item));
    g_array_set_clear_func(items, (GDestroyNotify)item_clear);
    return items;
}

/* `count` if it is none of them. */
static unsigned index_of(const msgpack_object *word, const char *const *words, unsigned count)
{
    unsigned index = 0;
    while (index < count && !unpack_is(word, words[index]))
        index++;
    return index;
}

static Item read_item(const msgpack_object *fields)
{
    static const char *const KINDS[] = {"outcome", "turn",  "deliver", "command", "start",
                                        "begin",   "agent", "restart", "withdraw"};
    static const char *const STATUSES[] = {"value", "event", "timeout", "error", "cancelled", "update"};
    Item item = {.kind = index_of(field(fields, 0), KINDS, G_N_ELEMENTS(KINDS))};
    switch (item.kind) {
    case ITEM_OUTCOME:
        item.ref = field_int(fields, 1);
        item.status = index_of(field(fields, 2), STATUSES, G_N_ELEMENTS(STATUSES));
        item.time = field_int(fields, 3);
        item.value = field_text(fields, 4);
        item.name = field_text(fields, 5);
        item.update_id = field_text(fields, 6);
        break;
    case ITEM_COMMAND:
        item.command = field_text(fields, 1);
        item.name = field_text(fields, 2);
        item.key = field_text(fields, 3);
        item.value = field_text(fields, 4);
        item.target = field_text(fields, 5);
        break;
    case ITEM_START:
        item.time = field_int(fields, 1);
        item.value = field_text(fields, 2);
        item.key = field_text(fields, 3);
        item.seed = field_text(fields, 4);
        break;
    case ITEM_TURN:
    case ITEM_BEGIN:
        item.time = field_int(fields, 1);
        break;
    case ITEM_AGENT:
        item.build = field_text(fields, 2);
        break;
    case ITEM_RESTART:
        item.kept_turns = field_int(fields, 1);
        item.next_step = field_int(fields, 2);
        break;
    default:
        item.ref = field_int(fields, 1);
    }
    return item;
}

void items_read(GArray *items, const msgpack_object *list)
{
    for (size_t i = 0; i < field_count(list); i++) {
        Item item = read_item(field(list, i));
        g_array_append_val(items, item);
    }
}
