#include "cli/client/workflow.h"

#include "cli/client/pages.h"
#include "cli/output/terminal.h"

typedef struct {
    const char *name;
    GString *found;
} Search;

static void keep_match(Fragment workflow, void *context)
{
    const Search *search = context;
    if (member_is_text(workflow, "name", search->name))
        g_string_append_len(search->found, workflow.text, (gssize)workflow.size);
}

bool workflow_find(Remote *remote, const char *name, GString *found, GError **error)
{
    g_auto(Pages) pages = {.target = "/v1/workflows"};
    return pages_visit(&pages, remote, keep_match, &(Search){name, found}, error);
}

bool workflow_warn_if_unknown(Remote *remote, const char *name, GError **error)
{
    if (name == NULL)
        return true;
    g_autoptr(GString) found = g_string_new(NULL);
    if (!workflow_find(remote, name, found, error))
        return false;
    Fragment workflow = body_fragment(found);
    if (!member_exists(workflow, "versions.0") && member_integer(workflow, "agents") == 0)
        terminal_note("warning: the workflow \"%s\" has no instances and no agent. `pawl workflows` lists the names",
                      name);
    return true;
}
