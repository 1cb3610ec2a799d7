#include "cli/output/listing.h"

bool listing_add_to_object(const Invocation *invocation, const char *path, GString *object, const char *name,
                           GError **error)
{
    g_autofree char *target = invocation_query(invocation, path);
    g_auto(Pages) pages = {target, invocation_count(invocation, "limit", DEFAULT_LIMIT),
                           g_strdup(invocation_value(invocation, "cursor"))};
    if (!pages_add_to_object(&pages, invocation->remote, object, name, error))
        return false;
    if (pages.cursor != NULL)
        body_add_text(object, "next", pages.cursor);
    else
        body_add_json(object, "next", "null");
    return true;
}

void listing_present(const TableLayout *layout, Fragment object, const char *name)
{
    g_autoptr(Table) table = table_new(layout);
    table_add_all(table, fragment_get(object, name));
    table_print_list(table, member_exists(object, "next"));
}

static GString *fetch_list(const Invocation *invocation, GError **error)
{
    const CliListing *listing = invocation->command->data;
    g_autoptr(GString) list = g_string_new("{}");
    return listing_add_to_object(invocation, listing->path, list, "items", error) ? g_steal_pointer(&list) : NULL;
}

static void present_list(const Invocation *invocation, Fragment list)
{
    const CliListing *listing = invocation->command->data;
    listing_present(&listing->layout, list, "items");
}

bool listing_print(const Invocation *invocation, GError **error)
{
    return view_run(&(View){fetch_list, present_list}, invocation, error);
}
