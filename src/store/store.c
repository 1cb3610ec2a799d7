#include "store/store.h"

#include "base/error.h"
#include "store/journal.h"
#include "store/sqlite.h"

#include <string.h>

#define SQLITE_SCHEME "sqlite:"

Store *store_open(const char *url, GError **error)
{
    if (!g_str_has_prefix(url, SQLITE_SCHEME) || strcmp(url, SQLITE_SCHEME) == 0) {
        fail(error, PAWL_ERROR_INVALID, "a store is given as " SQLITE_SCHEME "PATH");
        return NULL;
    }
    Tables *tables = sqlite_open(url + strlen(SQLITE_SCHEME), error);
    return tables == NULL ? NULL : journal_open(tables, error);
}

static void group_count_clear(void *count)
{
    text_unref(((GroupCount *)count)->group);
}

GArray *group_counts_new(void)
{
    GArray *counts = g_array_new(FALSE, FALSE, sizeof(GroupCount));
    g_array_set_clear_func(counts, group_count_clear);
    return counts;
}
