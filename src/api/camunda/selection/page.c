#include "api/camunda/selection/page.h"

/* What a sorted row costs besides its text. */
#define RANKED_BYTES 256

typedef struct {
    /* These two settle ties, whatever index the rows came by. */
    InstanceId run;
    int64_t number;
    Text *text;
    guint key_count;
    Value *keys[];
} Ranked;

static void ranked_free(void *data)
{
    Ranked *ranked = data;
    for (guint i = 0; i < ranked->key_count; i++)
        value_unref(ranked->keys[i]);
    text_unref(ranked->text);
    g_free(ranked);
}

static const SortKey *sort_key(const Page *page, guint index)
{
    return &g_array_index(page->selection->sorting, SortKey, index);
}

/* Null is the least. */
static int compare_cells(const Value *a, const Value *b, const SortKey *key)
{
    int order;
    if (!value_compare(a, b, &order))
        order = COMPARE(value_is_null(b), value_is_null(a));
    return key->is_descending ? -order : order;
}

static int compare_ranked(gconstpointer left, gconstpointer right, gpointer data)
{
    const Ranked *a = left;
    const Ranked *b = right;
    const Page *page = data;
    int order = 0;
    for (guint i = 0; i < a->key_count && order == 0; i++)
        order = compare_cells(a->keys[i], b->keys[i], sort_key(page, i));
    if (order != 0 || page->is_distinct)
        return order;
    order = hint_key_compare(&(HintKey){a->run.ordinal, a->run.address, a->number},
                             &(HintKey){b->run.ordinal, b->run.address, b->number});
    return sort_key(page, 0)->is_descending ? -order : order;
}

static bool is_sorted(const Page *page)
{
    return page->put != NULL && page->selection->sorting->len > 0;
}

/* Whether that many rows reach to the page's end. */
static bool fills(const Page *page, int64_t rows)
{
    return rows - page->selection->first >= page->selection->limit;
}

static Ranked *worst(const Page *page)
{
    return g_tree_node_key(g_tree_node_last(page->best));
}

static void rank(Page *page, const Row *row)
{
    guint key_count = page->selection->sorting->len;
    Ranked *ranked = g_malloc(sizeof *ranked + key_count * sizeof(Value *));
    *ranked = (Ranked){row->run, page->count, NULL, key_count};
    for (guint i = 0; i < key_count; i++)
        ranked->keys[i] = sort_key(page, i)->column->read(row);
    if (page->best == NULL)
        page->best = g_tree_new_full(compare_ranked, page, ranked_free, NULL);
    bool is_filled = fills(page, tree_size(page->best));
    if ((is_filled && compare_ranked(ranked, worst(page), page) > 0) ||
        (page->is_distinct && g_tree_lookup_node(page->best, ranked) != NULL)) {
        ranked_free(ranked);
        return;
    }
    if (is_filled) {
        page->best_bytes -= worst(page)->text->size + RANKED_BYTES;
        g_tree_remove(page->best, worst(page));
    }
    page->put(page->out, page->selection->kind, row);
    ranked->text = text_new(page->out->str, page->out->len);
    g_string_truncate(page->out, 0);
    page->best_bytes += ranked->text->size + RANKED_BYTES;
    g_tree_insert(page->best, ranked, NULL);
}

void page_add(Page *page, const Row *row)
{
    bool has_rows = page_size(page) > 0;
    if (is_sorted(page))
        rank(page, row);
    else if (page->put != NULL && page->count >= page->selection->first)
        page->put(page->out, page->selection->kind, row);
    page->count++;
    if (has_rows && page_size(page) > ROWS_BYTES_MAX && *row->error == NULL)
        fail(row->error, PAWL_ERROR_INVALID,
             "the answer would take more than %zu MiB: page it with firstResult and maxResults%s", ROWS_BYTES_MAX / MIB,
             is_sorted(page) ? ", and use filters to get far into a sorted list" : "");
}

bool page_is_full(const Page *page)
{
    return page->put != NULL && (page->selection->limit == 0 || (!is_sorted(page) && fills(page, page->count)));
}

bool page_ends_before(const Page *page, int64_t time)
{
    g_autoptr(Value) date = cell_date(time);
    return page->best != NULL && fills(page, tree_size(page->best)) &&
           compare_cells(worst(page)->keys[0], date, sort_key(page, 0)) < 0;
}

size_t page_size(const Page *page)
{
    return page->out->len + page->best_bytes;
}

void page_finish(Page *page)
{
    int64_t index = 0;
    FOR_EACH_NODE (node, page->best) {
        const Text *text = ((const Ranked *)g_tree_node_key(node))->text;
        if (index > page->selection->first)
            g_string_append_c(page->out, ',');
        if (index++ >= page->selection->first)
            g_string_append_len(page->out, text->data, (gssize)text->size);
    }
    g_clear_pointer(&page->best, g_tree_unref);
    page->best_bytes = 0;
}

void page_clear(Page *page)
{
    g_clear_pointer(&page->best, g_tree_unref);
    if (page->out != NULL)
        g_string_free(page->out, TRUE);
}
