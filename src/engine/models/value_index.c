#include "engine/models/value_index.h"

#include "base/limits.h"
#include "bpmn/value/forms.h"
#include "core/body.h"
#include "core/hints.h"
#include "core/skim.h"
#include "engine/models/value_table.h"
#include "engine/queries.h"

#include <stdatomic.h>

#define DATASET_KEY "value index"
#define NAMES_MAX 16
#define UNUSED_MAX G_TIME_SPAN_HOUR
#define STRING_BYTES_MAX KIB
/* For one lookup. They take about as long as the 256 records that its caller decodes meanwhile. */
#define READS_AT_ONCE 1024
#define READS_FOR_GROUP 4
#define PREFETCH_RECORDS 128

/* The values of the variables of one name, in all namespaces. */
typedef struct {
    Text *name;
    PartitionSet partitions;
    ValueTable *table;
    int64_t used_at;

    /* What it has yet to read: the groups of processes, the last one past `after`, and some single records. */
    GArray *groups;
    HintKey after;
    GArray *unread;
} Column;

struct ValueIndex {
    const Store *store;
    GQueue columns; /* The latest used is first. */
    atomic_bool is_outdated;
    bool is_in_doubt; /* A write may still change sides. */
};

ValueIndex *value_index_new(Store *store)
{
    ValueIndex *index = g_new0(ValueIndex, 1);
    index->store = store;
    g_dataset_set_data(store, DATASET_KEY, index);
    return index;
}

static void column_free(void *data)
{
    Column *column = data;
    text_unref(column->name);
    value_table_free(column->table);
    g_array_unref(column->groups);
    g_array_unref(column->unread);
    g_free(column);
}

void value_index_free(ValueIndex *index)
{
    g_dataset_remove_data(index->store, DATASET_KEY);
    g_queue_clear_full(&index->columns, column_free);
    g_free(index);
}

void value_index_outdate(ValueIndex *index)
{
    atomic_store(&index->is_outdated, true);
}

static void drop_the_stale(ValueIndex *index)
{
    if (atomic_exchange(&index->is_outdated, false) || index->is_in_doubt)
        g_queue_clear_full(&index->columns, column_free);
    while (index->columns.tail != NULL &&
           g_get_monotonic_time() - ((const Column *)index->columns.tail->data)->used_at > UNUSED_MAX)
        column_free(g_queue_pop_tail(&index->columns));
}

static uint32_t short_digest(const void *bytes, size_t size)
{
    return MAX((uint32_t)((uint64_t)digest(bytes, size) >> 8U), 1);
}

uint32_t value_index_digest(const Value *value)
{
    if (value == NULL || value_is_null(value))
        return 0;
    ValueType type = value_type(value);
    if (type == VALUE_STRING) {
        const Text *text = value_content(value);
        return text->size > STRING_BYTES_MAX ? 0 : short_digest(text->data, text->size);
    }
    if (type > VALUE_DATE)
        return 0;
    double number = type == VALUE_BOOLEAN ? value_as_boolean(value)
                    : type == VALUE_DATE  ? (double)value_as_whole(value)
                                          : value_as_double(value);
    uint64_t bits;
    memcpy(&bits, &(double){number == 0 ? 0 : number}, sizeof bits);
    return short_digest(&(uint64_t){GUINT64_TO_LE(bits)}, sizeof bits);
}

static void add_value(Column *column, const Address *address, Span stored)
{
    if (stored.data == NULL || stored.size > 2 * STRING_BYTES_MAX)
        return;
    g_autoptr(Value) value = value_load(&(Text){.data = (char *)stored.data, .size = stored.size});
    uint32_t found = value_index_digest(value);
    if (found != 0)
        value_table_add(column->table, address, found);
}

/* A value that has been overwritten stays until the run ends, or the next snapshot. */
static void add_entries(Column *column, const Address *address, Skimmer *entries)
{
    static const bool WANTED[ENTRY_TYPES] = {
        [ENTRY_VARIABLE_SET] = true, [ENTRY_COMPLETED] = true, [ENTRY_FAILED] = true,
        [ENTRY_KILLED] = true,       [ENTRY_CANCELLED] = true, [ENTRY_CONTINUED] = true};
    Skim entry;
    for (EntryType type; (type = skim_entry(entries, WANTED, &entry)) != 0;) {
        if (type != ENTRY_VARIABLE_SET)
            value_table_forget(column->table, address);
        else if (span_equal(SKIMMED_SPAN(&entry, Entry, name), column->name))
            add_value(column, address, SKIMMED_SPAN(&entry, Entry, detail));
    }
}

static bool mentions_name(const Column *column, Span bytes)
{
    return bytes.size > 0 && memmem(bytes.data, bytes.size, column->name->data, column->name->size) != NULL;
}

static void take_body(Column *column, const Address *address, Span body)
{
    value_table_forget(column->table, address);
    if (!mentions_name(column, body))
        return;
    Skimmer skimmer = skimmer_of(body);
    if (skim_int(&skimmer) == BODY_FORMAT && skim_span(&skimmer).size == 0) {
        add_entries(column, address, &skimmer);
        return;
    }
    g_autoptr(Record) record = record_decode(address, 1, body.data, body.size, NULL, NULL);
    FOR_EACH_NODE (node, record != NULL && record_is_open(record) ? record->tokens.variables : NULL) {
        const Variable *variable = g_tree_node_value(node);
        if (text_equal(variable->name, column->name))
            add_value(column, address, span_of(variable->value));
    }
}

static bool is_built(const Column *column)
{
    return column->groups->len == 0 && column->unread->len == 0;
}

/* A migration may take a process from a group that has not been read to one that has. */
static bool moves_root(const Write *write)
{
    for (guint i = 0; i < array_size(write->hints); i++) {
        const HintChange *change = &g_array_index(write->hints, HintChange, i);
        if (change->added && change->hint.key.item == ROOT_TOKEN && change->hint.group->data[0] == GROUP_TOKENS[0])
            return true;
    }
    return false;
}

static void take_write(Column *column, const Write *write)
{
    Span bytes = span_of(write->bytes);
    if (write->removes || write->replaces || write->revision == 0) {
        take_body(column, &write->address, bytes);
        return;
    }
    Skimmer entries = skimmer_of(bytes);
    if (value_table_has(column->table, &write->address) || mentions_name(column, bytes))
        add_entries(column, &write->address, &entries);
    if (column->groups->len > 0 && moves_root(write))
        g_array_append_val(column->unread, write->address);
}

void value_index_note_writes(ValueIndex *index, const Write *writes, size_t count)
{
    bool has_unknown = false;
    for (size_t i = 0; i < count; i++) {
        has_unknown |= writes[i].outcome == WRITE_UNKNOWN;
        index->is_in_doubt = has_unknown || (index->is_in_doubt && writes[i].outcome != WRITE_COMMITTED);
    }
    drop_the_stale(index);
    FOR_EACH_LINK (link, &index->columns) {
        for (size_t i = 0; i < count; i++) {
            if (writes[i].outcome == WRITE_COMMITTED)
                take_write(link->data, &writes[i]);
        }
    }
}

static bool list_some(Column *column, Store *store, GError **error)
{
    for (size_t left = READS_AT_ONCE; left >= READS_FOR_GROUP && column->groups->len > 0;) {
        const Text *group = g_array_index(column->groups, GroupCount, column->groups->len - 1).group;
        g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(HintKey));
        if (!store->ops->scan(store, &(HintScan){group, column->after, HINT_KEY_LAST, left}, keys, error))
            return false;
        FOR_EACH_IN (HintKey, key, keys) {
            column->after = *key;
            if (key->item == ROOT_TOKEN)
                g_array_append_val(column->unread, key->address);
        }
        if (keys->len < left) {
            g_array_set_size(column->groups, column->groups->len - 1);
            column->after = HINT_KEY_FIRST;
        }
        left -= MAX(keys->len, READS_FOR_GROUP);
    }
    return true;
}

static bool read_some(Column *column, Store *store, GError **error)
{
    g_autoptr(GString) body = g_string_new(NULL);
    for (size_t read = 0; read < 2 * READS_AT_ONCE && column->unread->len > 0; read += PREFETCH_RECORDS) {
        guint count = MIN(column->unread->len, PREFETCH_RECORDS);
        const Address *addresses = &g_array_index(column->unread, Address, column->unread->len - count);
        if (store->ops->prefetch != NULL && !store->ops->prefetch(store, addresses, count, error))
            return false;
        for (guint i = 0; i < count; i++) {
            if (store->ops->load(store, &addresses[i], &(int64_t){0}, g_string_truncate(body, 0), error))
                take_body(column, &addresses[i], (Span){body->str, body->len, 0});
            else if (!query_pass_over_unreadable(error))
                return false;
        }
        g_array_set_size(column->unread, column->unread->len - count);
    }
    return true;
}

static bool build_some(Column *column, Store *store, GError **error)
{
    return (column->unread->len >= READS_AT_ONCE || list_some(column, store, error)) && read_some(column, store, error);
}

static Column *column_new(Text *name, Store *store, GError **error)
{
    g_autoptr(GArray) all = query_letters(store, GROUP_TOKENS, NULL, error);
    if (all == NULL)
        return NULL;
    Column column = {text_ref(name),          store->focus,
                     value_table_new(),       .groups = group_counts_new(),
                     .after = HINT_KEY_FIRST, .unread = g_array_new(FALSE, FALSE, sizeof(Address))};
    FOR_EACH_IN (GroupCount, count, all) {
        g_autoptr(Text) element = group_name(count->group, 2);
        if (element == NULL)
            g_array_append_vals(column.groups, &(GroupCount){text_ref(count->group), count->count}, 1);
    }
    return g_memdup2(&column, sizeof column);
}

/* Takes it out of the index. One of other partitions is of no use. */
static Column *take_column(ValueIndex *index, const Text *name, PartitionSet partitions)
{
    FOR_EACH_LINK (link, &index->columns) {
        Column *column = link->data;
        if (!text_equal(column->name, name))
            continue;
        g_queue_delete_link(&index->columns, link);
        if (partitions_equal(partitions, column->partitions))
            return column;
        column_free(column);
        break;
    }
    return NULL;
}

LookupOutcome value_index_find(Store *store, const ValueLookup *lookup, GArray *leads, GError **error)
{
    ValueIndex *index = g_dataset_get_data(store, DATASET_KEY);
    if (index == NULL || index->is_in_doubt)
        return LOOKUP_FAILED;
    drop_the_stale(index);
    Column *column = take_column(index, lookup->name, store->focus);
    if (column == NULL && !lookup->builds)
        return LOOKUP_UNBUILT;
    if (column == NULL && (column = column_new(lookup->name, store, error)) == NULL)
        return LOOKUP_FAILED;
    column->used_at = g_get_monotonic_time();
    g_queue_push_head(&index->columns, column);
    if (index->columns.length > NAMES_MAX)
        column_free(g_queue_pop_tail(&index->columns));
    if (lookup->builds && !build_some(column, store, error))
        return LOOKUP_FAILED;
    if (!is_built(column))
        return LOOKUP_UNBUILT;
    return value_table_find(column->table, lookup->digest, lookup->most, leads) ? LOOKUP_FOUND : LOOKUP_TOO_MANY;
}
