#include "truth.h"

#include "../storm.h"
#include "../world/world.h"
#include "base/packed_write.h"
#include "promises.h"

static Image *stored_image;
static GTree *accounts;
static GString *doubts;

static void free_string(void *string)
{
    g_string_free(string, TRUE);
}

static int compare_addresses(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(Address));
}

static void account_clear(void *account)
{
    record_free(((Account *)account)->record);
}

void truth_begin(void)
{
    stored_image = image_new();
    accounts = kept(g_tree_new(compare_addresses), (GDestroyNotify)g_tree_unref);
    doubts = kept(g_string_new(NULL), free_string);
}

Image *truth_image(void)
{
    stored_image->store.focus = ALL_PARTITIONS;
    return stored_image;
}

GTree *truth_accounts(void)
{
    return accounts;
}

const Account *truth_account(const Address *address)
{
    return g_tree_lookup(accounts, address);
}

const Record *truth_record(const Address *address)
{
    const Account *account = truth_account(address);
    return account == NULL ? NULL : account->record;
}

const Entry *account_find(const Account *account, EntryType type, int64_t step)
{
    if (account == NULL)
        return NULL;
    FOR_EACH_OF_HISTORY (entry, account) {
        if (entry->type == type && (step == 0 || entry->step == step))
            return entry;
    }
    return NULL;
}

GPtrArray *history_new(void)
{
    return kept(g_ptr_array_new_with_free_func((GDestroyNotify)entry_free), (GDestroyNotify)g_ptr_array_unref);
}

bool collect_entry(HistoryWalk *walk, const Entry *entry)
{
    g_ptr_array_add(walk->context, entry_copy(entry));
    return true;
}

static bool admit_entry(HistoryWalk *walk, const Entry *entry)
{
    Account *account = walk->context;
    if (ENTRY_TRAITS[entry->type].name != NULL)
        TRACE("    %s, step %" PRId64 ", attempt %" PRId64 " %s", ENTRY_TRAITS[entry->type].name, entry->step,
              entry->attempt, entry->name == NULL ? "" : entry->name->data);
    check_entry(account, entry);
    g_ptr_array_add(account->history, entry_copy(entry));
    return true;
}

static void read_account(const Address *address)
{
    Account *account = g_tree_lookup(accounts, address);
    if (account == NULL) {
        account = kept(KEPT(Account, .address = *address, .history = history_new()), account_clear);
        g_tree_insert(accounts, &account->address, account);
    }
    g_autoptr(GError) error = NULL;
    record_free(account->record);
    const Record *record = account->record = query_record(&stored_image->store, address, true, &error);
    HistoryWalk walk = {.visit = admit_entry, .context = account, .cursor = account->cursor};
    if (record != NULL && record->kind <= RECORD_TASK && record->run.ordinal > 0)
        query_run_history(&stored_image->store, record, &walk, &error);
    REQUIRE(error == NULL, "%s cannot be read: %s", address_name(address), error->message);
    account->cursor = walk.cursor;
    check_record(account);
}

void truth_add(const Write *write)
{
    NOTE(WRITE, "%s is stored at revision %u", address_name(&write->address), (uint32_t)write_next_revision(write));
    witness(write->bytes->data, MIN(write->bytes->size, KIB));
    REQUIRE(image_revision(stored_image, &write->address) == write->revision,
            "a write to %s does not follow the one that is stored", address_name(&write->address));
    image_apply(stored_image, write);
    read_account(&write->address);
    storm_note_write();
}

/* With a store, only those that it has. */
static void add_packed(const char *bytes, size_t size, Store *store)
{
    g_auto(Unpacker) unpacker;
    unpacker_init(&unpacker, bytes, size);
    for (msgpack_object value; unpacker_has_more(&unpacker) && unpacker_next(&unpacker, &value);) {
        bool is_bad = false;
        Write write = unpack_write(reading_of(&value, &is_bad));
        int64_t revision = write_next_revision(&write);
        if (store != NULL)
            store->ops->load(store, &write.address, &revision, NULL, NULL);
        if (revision == write_next_revision(&write))
            truth_add(&write);
        write_clear(&write);
    }
}

void truth_add_row(const Text *row)
{
    add_packed(row->data, row->size, NULL);
}

void truth_doubt(const Write *write)
{
    pack_write(doubts, write);
}

void truth_settle_doubts(Store *store)
{
    add_packed(doubts->str, doubts->len, store);
    g_string_truncate(doubts, 0);
}

static void compare_row(Store *store, const Row *row)
{
    int64_t revision = 0;
    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    REQUIRE(store->ops->load(store, &row->address, &revision, body, &error), "%s", error->message);
    REQUIRE(revision == row->revision && g_string_equal(body, row->body),
            "the store has lost a write: %s is at revision %u, and was at %u", address_name(&row->address),
            (uint32_t)revision, (uint32_t)row->revision);
    FOR_EACH_IN (Chunk, chunk, row->chunks) {
        g_autoptr(Text) bytes = NULL;
        store->ops->load_chunk(store, &row->address, chunk->name, &bytes, NULL);
        REQUIRE(text_equal(bytes, chunk->bytes), "the store has lost a chunk of %s", address_name(&row->address));
    }
}

static GString *list_hints(Store *store)
{
    GString *list = kept(g_string_new(NULL), free_string);
    g_autoptr(GArray) groups = group_counts_new();
    store->ops->count_groups(store, "", groups, NULL);
    FOR_EACH_IN (GroupCount, group, groups) {
        g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(HintKey));
        store->ops->scan(store, &(HintScan){group->group, HINT_KEY_FIRST, HINT_KEY_LAST, SIZE_MAX}, keys, NULL);
        REQUIRE(keys->len == group->count, "the store counts %" PRId64 " hints in %s, and has %u", group->count,
                group->group->data, keys->len);
        g_string_append_len(g_string_append(list, group->group->data), keys->data,
                            (gssize)(keys->len * sizeof(HintKey)));
    }
    return list;
}

void truth_compare(Store *store)
{
    FOR_EACH_NODE (node, stored_image->rows) {
        const Row *row = g_tree_node_value(node);
        if (partitions_have(&store->focus, address_partition(&row->address)))
            compare_row(store, row);
    }
    const GString *stored = list_hints(store);
    stored_image->store.focus = store->focus;
    REQUIRE(g_string_equal(stored, list_hints(&stored_image->store)), "the store has other hints than were written");
}
