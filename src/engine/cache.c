#include "engine/cache.h"

#include "core/body.h"
#include "core/removal.h"

enum {
    SMALL,
    LARGE
};

#define LARGE_WEIGHT (256 * KIB)
#define QUIET_BUDGET (512 * KIB)
static const size_t BUDGETS[] = {[SMALL] = 16 * MIB, [LARGE] = 128 * MIB};

static void slot_free(void *slot)
{
    record_free(((Slot *)slot)->record);
    g_free(slot);
}

void cache_init(Cache *cache, void (*dropping)(void *context, Slot *slot), void *context)
{
    *cache = (Cache){.slots = address_table_new(slot_free), .dropping = dropping, .context = context};
}

void cache_clear(Cache *cache)
{
    g_hash_table_unref(cache->slots);
}

Slot *cache_find(const Cache *cache, const Address *address)
{
    return g_hash_table_lookup(cache->slots, address);
}

static void unshelve(Cache *cache, Slot *slot)
{
    g_queue_unlink(slot->shelf, &slot->shelf_link);
    cache->bytes[slot->shelf - cache->shelves] -= slot->weight;
    slot->shelf = NULL;
}

Slot *cache_use(Cache *cache, const Address *address)
{
    Slot *slot = cache_find(cache, address);
    if (slot == NULL) {
        slot = g_new(Slot, 1);
        *slot = (Slot){.address = *address, .link.data = slot, .shelf_link.data = slot};
        g_hash_table_insert(cache->slots, &slot->address, slot);
    } else if (slot->shelf != NULL) {
        unshelve(cache, slot);
    }
    return slot;
}

void cache_drop(Cache *cache, Slot *slot)
{
    cache->dropping(cache->context, slot);
    g_hash_table_remove(cache->slots, &slot->address);
}

/* Most records have one run, and are not touched again once it is over. Nor is a note with an order, which is an entry
 * of a log. */
static bool is_spent(const Record *record)
{
    if (record->kind == RECORD_NOTE && record->run.sequence != 0)
        return true;
    bool is_over = record->run.ordinal == record_first_ordinal(record) && record->run.end != 0;
    return (is_over || record->expires_at != 0 || record->space == NULL) && tree_size(record->outbox) == 0 &&
           tree_size(record->inbox.events) == 0 && tree_size(record->receipts) < 64;
}

static void evict_down_to(Cache *cache, size_t size, size_t budget)
{
    while (cache->bytes[size] > budget && cache->shelves[size].length > 1) {
        Slot *oldest = cache->shelves[size].head->data;
        unshelve(cache, oldest);
        cache_drop(cache, oldest);
    }
}

void cache_rest(Cache *cache, Slot *slot)
{
    if (slot->unstepped.length > 0 || slot->is_stepping || slot->is_dirty || slot->is_writing || slot->shelf != NULL)
        return;
    if (is_spent(slot->record)) {
        cache_drop(cache, slot);
        return;
    }
    slot->weight = record_weight(slot->record);
    size_t size = slot->weight < LARGE_WEIGHT ? SMALL : LARGE;
    slot->shelf = &cache->shelves[size];
    g_queue_push_tail_link(slot->shelf, &slot->shelf_link);
    cache->bytes[size] += slot->weight;
    evict_down_to(cache, size, BUDGETS[size]);
}

void cache_shrink(Cache *cache)
{
    evict_down_to(cache, SMALL, QUIET_BUDGET);
}
