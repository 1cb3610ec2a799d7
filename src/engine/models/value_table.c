/* Each pair is in two chains. Links are indexes into `pairs`, whose first is unused, so that 0 ends a chain. */
#include "engine/models/value_table.h"

#define BUCKETS_MIN 64U

typedef struct {
    Address address;
    uint32_t digest;          /* 0 in a free one. */
    uint32_t next_by_address; /* Or the next free one. */
    /* A common value's chain is long, so this one goes both ways. */
    uint32_t next_by_digest;
    uint32_t previous_by_digest;
} Pair;

typedef struct {
    uint32_t by_address;
    uint32_t by_digest;
} Bucket;

struct ValueTable {
    GArray *pairs;
    uint32_t first_free;
    Bucket *buckets;
    uint32_t bucket_count; /* A power of two. */
};

ValueTable *value_table_new(void)
{
    ValueTable table = {g_array_new(FALSE, TRUE, sizeof(Pair)), 0, g_new0(Bucket, BUCKETS_MIN), BUCKETS_MIN};
    g_array_set_size(table.pairs, 1);
    return g_memdup2(&table, sizeof table);
}

void value_table_free(ValueTable *table)
{
    g_array_unref(table->pairs);
    g_free(table->buckets);
    g_free(table);
}

static Pair *pair_at(const ValueTable *table, uint32_t index)
{
    return &g_array_index(table->pairs, Pair, index);
}

static uint32_t *address_chain(const ValueTable *table, const Address *address)
{
    return &table->buckets[address_hash(address) & (table->bucket_count - 1)].by_address;
}

static uint32_t *digest_chain(const ValueTable *table, uint32_t digest)
{
    return &table->buckets[digest & (table->bucket_count - 1)].by_digest;
}

static void link_pair(ValueTable *table, uint32_t index)
{
    Pair *pair = pair_at(table, index);
    pair->next_by_address = *address_chain(table, &pair->address);
    pair->next_by_digest = *digest_chain(table, pair->digest);
    pair->previous_by_digest = 0;
    pair_at(table, pair->next_by_digest)->previous_by_digest = index;
    *address_chain(table, &pair->address) = *digest_chain(table, pair->digest) = index;
}

/* None is free. */
static void grow(ValueTable *table)
{
    g_free(table->buckets);
    table->bucket_count *= 2;
    table->buckets = g_new0(Bucket, table->bucket_count);
    for (uint32_t index = 1; index < table->pairs->len; index++)
        link_pair(table, index);
}

void value_table_add(ValueTable *table, const Address *address, uint32_t digest)
{
    uint32_t index = table->first_free;
    if (index != 0) {
        table->first_free = pair_at(table, index)->next_by_address;
    } else {
        index = table->pairs->len;
        if (index == table->bucket_count)
            grow(table);
        g_array_set_size(table->pairs, index + 1);
    }
    *pair_at(table, index) = (Pair){.address = *address, .digest = digest};
    link_pair(table, index);
}

bool value_table_has(const ValueTable *table, const Address *address)
{
    uint32_t index = *address_chain(table, address);
    while (index != 0 && !address_equal(&pair_at(table, index)->address, address))
        index = pair_at(table, index)->next_by_address;
    return index != 0;
}

void value_table_forget(ValueTable *table, const Address *address)
{
    for (uint32_t *link = address_chain(table, address); *link != 0;) {
        uint32_t index = *link;
        Pair *pair = pair_at(table, index);
        if (!address_equal(&pair->address, address)) {
            link = &pair->next_by_address;
            continue;
        }
        *link = pair->next_by_address;
        pair_at(table, pair->next_by_digest)->previous_by_digest = pair->previous_by_digest;
        if (pair->previous_by_digest != 0)
            pair_at(table, pair->previous_by_digest)->next_by_digest = pair->next_by_digest;
        else
            *digest_chain(table, pair->digest) = pair->next_by_digest;
        *pair = (Pair){.next_by_address = table->first_free};
        table->first_free = index;
    }
}

bool value_table_find(const ValueTable *table, uint32_t digest, size_t most, GArray *addresses)
{
    size_t count = 0;
    for (uint32_t index = *digest_chain(table, digest); index != 0; index = pair_at(table, index)->next_by_digest) {
        if (pair_at(table, index)->digest != digest)
            continue;
        if (++count > most)
            return false;
        g_array_append_val(addresses, pair_at(table, index)->address);
    }
    return true;
}
