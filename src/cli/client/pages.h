/* Reads the API's lists, page after page. */
#pragma once

#include "cli/invocation.h"
#include "cli/output/table.h"

typedef struct {
    const char *target; /* the list's path and query */
    uint64_t limit;     /* how many items to read; 0 for all */
    char *cursor;       /* where to begin, or NULL. Afterwards where to go on, or NULL at the end */
} Pages;

void pages_clear(Pages *pages);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pages, pages_clear)

/* `item` is valid only during the call. */
typedef void (*ItemVisitor)(Fragment item, void *context);

bool pages_visit(Pages *pages, Remote *remote, ItemVisitor visit, void *context, GError **error);

/* Adds the items to a JSON object, as an array of that name. */
bool pages_add_to_object(Pages *pages, Remote *remote, GString *object, const char *name, GError **error);

bool pages_print_table(Pages *pages, Remote *remote, const TableLayout *layout, GError **error);
