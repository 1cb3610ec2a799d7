#include "cli/workflow.h"

#include "cli/pages.h"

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
