#include "cli/client/pages.h"

#include <inttypes.h>

#define PAGE_ITEMS_MAX 1000

void pages_clear(Pages *pages)
{
    g_clear_pointer(&pages->cursor, g_free);
}

bool pages_visit(Pages *pages, Remote *remote, ItemVisitor visit, void *context, GError **error)
{
    uint64_t left = pages->limit > 0 ? pages->limit : UINT64_MAX;
    do {
        g_autoptr(GString) target = g_string_new(pages->target);
        g_autofree char *limit = g_strdup_printf("%" PRIu64, MIN(left, PAGE_ITEMS_MAX));
        query_add(target, "limit", limit);
        query_add(target, "cursor", pages->cursor);
        Fragment page;
        if (!remote_get(remote, target->str, &page, error))
            return false;
        for (FragmentWalk walk = fragment_walk(fragment_get(page, "items")); left > 0 && fragment_next(&walk); left--)
            visit(walk.value, context);
        g_free(pages->cursor);
        pages->cursor = fragment_text(page, "next");
    } while (left > 0 && pages->cursor != NULL);
    return true;
}

static void append_element(Fragment item, void *array)
{
    array_add(array, item);
}

bool pages_add_to_object(Pages *pages, Remote *remote, GString *object, const char *name, GError **error)
{
    g_autoptr(GString) array = g_string_new("[]");
    if (!pages_visit(pages, remote, append_element, array, error))
        return false;
    body_add_json(object, name, array->str);
    return true;
}

static void add_row(Fragment item, void *table)
{
    table_add(table, item);
}

bool pages_print_table(Pages *pages, Remote *remote, const TableLayout *layout, GError **error)
{
    g_autoptr(Table) table = table_new(layout);
    if (!pages_visit(pages, remote, add_row, table, error))
        return false;
    table_print_list(table, pages->cursor != NULL);
    return true;
}
