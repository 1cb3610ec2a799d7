#include "image.h"

#include "../world/world.h"

const char *address_name(const Address *address)
{
    return kept_text(id_format(&(InstanceId){*address, 1}).text)->data;
}

static int compare_addresses(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer unused)
{
    return memcmp(a, b, sizeof(Address));
}

static int compare_hints(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer unused)
{
    return hint_compare(a, b);
}

static void chunk_clear(void *chunk)
{
    text_unref(((Chunk *)chunk)->bytes);
}

static void row_free(void *row)
{
    g_string_free(((Row *)row)->body, TRUE);
    g_array_unref(((Row *)row)->chunks);
    g_free(row);
}

static void hint_free(void *hint)
{
    text_unref(((Hint *)hint)->group);
    g_free(hint);
}

static Row *use_row(Image *image, const Address *address)
{
    Row *row = g_tree_lookup(image->rows, address);
    if (row == NULL) {
        row = g_memdup2(&(Row){*address, 0, g_string_new(NULL), g_array_new(FALSE, FALSE, sizeof(Chunk))}, sizeof *row);
        g_array_set_clear_func(row->chunks, chunk_clear);
        g_tree_insert(image->rows, &row->address, row);
    }
    return row;
}

static void change_body(Row *row, int64_t revision, bool replaces, bool was_removed, const char *bytes, size_t size)
{
    row->revision = revision;
    if (replaces)
        g_string_truncate(row->body, 0);
    if (was_removed)
        g_array_set_size(row->chunks, 0);
    g_string_append_len(row->body, bytes, (gssize)size);
}

static Chunk *find_chunk(const Row *row, ChunkName name)
{
    FOR_EACH_IN (Chunk, chunk, row->chunks) {
        if (chunk_name_compare(&chunk->name, &name) == 0)
            return chunk;
    }
    return NULL;
}

/* With NULL, it goes. */
static void set_chunk(Row *row, ChunkName name, const Text *bytes)
{
    const Chunk *old = find_chunk(row, name);
    if (old != NULL)
        g_array_remove_index(row->chunks, (guint)(old - &g_array_index(row->chunks, Chunk, 0)));
    if (bytes != NULL)
        g_array_append_vals(row->chunks, &(Chunk){name, text_new(bytes->data, bytes->size)}, 1);
}

static void change_hint(Image *image, Hint hint, bool added)
{
    REQUIRE(g_tree_remove(image->hints, &hint) != added, "a hint of %s in %s is %s", address_name(&hint.key.address),
            hint.group->data, added ? "added twice" : "removed, and was not there");
    if (added) {
        Hint *copy = g_memdup2(&(Hint){text_ref(hint.group), hint.key}, sizeof hint);
        g_tree_insert(image->hints, copy, copy);
    }
}

void image_apply(Image *image, const Write *write)
{
    Row *row = use_row(image, &write->address);
    change_body(row, write_next_revision(write), write->replaces || write->removes, write->removes, write->bytes->data,
                write->bytes->size);
    for (guint i = 0; i < array_size(write->drops); i++)
        set_chunk(row, g_array_index(write->drops, ChunkName, i), NULL);
    for (guint i = 0; i < array_size(write->chunks); i++)
        set_chunk(row, g_array_index(write->chunks, Chunk, i).name, g_array_index(write->chunks, Chunk, i).bytes);
    for (guint i = 0; i < array_size(write->hints); i++)
        change_hint(image, g_array_index(write->hints, HintChange, i).hint,
                    g_array_index(write->hints, HintChange, i).added);
}

void image_fold(Image *image, const Overlay *overlay)
{
    FOR_EACH_LINK (link, &overlay->changed) {
        const OverlayRecord *record = link->data;
        change_body(use_row(image, &record->address), record->revision, record->replaces, record->was_removed,
                    record->bytes->str, record->bytes->len);
    }
    FOR_EACH_KEY (OverlayChunk, chunk, overlay->chunks)
        set_chunk(use_row(image, &chunk->address), chunk->name, chunk->bytes);
    FOR_EACH_KEY (Text, group, overlay->hints) {
        GHashTable *changes = g_hash_table_lookup(overlay->hints, group);
        FOR_EACH_KEY (OverlayHint, change, changes)
            change_hint(image, (Hint){group, change->key}, change->added);
    }
}

int64_t image_revision(const Image *image, const Address *address)
{
    const Row *row = g_tree_lookup(image->rows, address);
    return row == NULL ? 0 : row->revision;
}

static bool load(Store *store, const Address *address, int64_t *revision, GString *body, G_GNUC_UNUSED GError **error)
{
    const Row *row = g_tree_lookup(((Image *)store)->rows, address);
    *revision = row == NULL ? 0 : row->revision;
    if (row != NULL && body != NULL)
        g_string_append_len(body, row->body->str, (gssize)row->body->len);
    return true;
}

static bool load_chunk(Store *store, const Address *address, ChunkName name, Text **bytes, G_GNUC_UNUSED GError **error)
{
    const Row *row = g_tree_lookup(((Image *)store)->rows, address);
    const Chunk *chunk = row == NULL ? NULL : find_chunk(row, name);
    *bytes = chunk == NULL ? NULL : text_new(chunk->bytes->data, chunk->bytes->size);
    return true;
}

static bool scan_group(Store *store, const HintScan *scan, GArray *keys, G_GNUC_UNUSED GError **error)
{
    GTree *hints = ((Image *)store)->hints;
    Hint from = {(Text *)scan->group, scan->after};
    bool is_backwards = scan_is_backwards(scan);
    GTreeNode *node = is_backwards ? g_tree_lower_bound(hints, &from) : g_tree_upper_bound(hints, &from);
    if (is_backwards)
        node = node == NULL ? g_tree_node_last(hints) : g_tree_node_previous(node);
    for (size_t found = 0; node != NULL && found < scan->limit;
         node = is_backwards ? g_tree_node_previous(node) : g_tree_node_next(node)) {
        const Hint *hint = g_tree_node_key(node);
        if (!text_equal(hint->group, scan->group) || scan_compare(scan, &hint->key, &scan->until) > 0)
            break;
        if (partitions_have(&store->focus, address_partition(&hint->key.address))) {
            g_array_append_val(keys, hint->key);
            found++;
        }
    }
    return true;
}

static bool count_groups(Store *store, const char *prefix, GArray *counts, G_GNUC_UNUSED GError **error)
{
    g_autoptr(Text) least = text_from(prefix);
    GroupCount *last = NULL;
    for (GTreeNode *node = g_tree_lower_bound(((Image *)store)->hints, &(Hint){least, HINT_KEY_FIRST}); node != NULL;
         node = g_tree_node_next(node)) {
        const Hint *hint = g_tree_node_key(node);
        if (!g_str_has_prefix(hint->group->data, prefix))
            break;
        if (!partitions_have(&store->focus, address_partition(&hint->key.address)))
            continue;
        if (last == NULL || !text_equal(last->group, hint->group)) {
            g_array_append_vals(counts, &(GroupCount){text_ref(hint->group), 0}, 1);
            last = &g_array_index(counts, GroupCount, counts->len - 1);
        }
        last->count++;
    }
    return true;
}

Image *image_new(void)
{
    static const StoreOps OPS = {
        .load = load, .load_chunk = load_chunk, .scan = scan_group, .count_groups = count_groups};
    Image *image = KEPT(Image, .store = {.ops = &OPS, .focus = ALL_PARTITIONS});
    image->rows = kept(g_tree_new_full(compare_addresses, NULL, NULL, row_free), (GDestroyNotify)g_tree_unref);
    image->hints = kept(g_tree_new_full(compare_hints, NULL, hint_free, NULL), (GDestroyNotify)g_tree_unref);
    return image;
}
