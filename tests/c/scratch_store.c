#include "scratch_store.h"

#include "unit.h"

#include <glib/gstdio.h>

char *scratch_store_create(void)
{
    g_autofree char *directory = g_dir_make_tmp("pawl-test-XXXXXX", NULL);
    assert_non_null(directory);
    return g_strdup_printf("sqlite:%s/pawl.db", directory);
}

void scratch_store_destroy(const char *url)
{
    const char *path = strchr(url, ':') + 1;
    g_autofree char *directory = g_path_get_dirname(path);
    assert_int_equal(g_remove(path), 0);
    /* A store that was closed is one file. */
    assert_int_equal(g_rmdir(directory), 0);
}
