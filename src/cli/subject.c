#include "cli/subject.h"

#include "cli/failure.h"
#include "cli/pages.h"

char *subject_path_of_id(const char *id, GError **error)
{
    /* Escaping would not do, since servers and proxies may read %2F as a slash. */
    if (id != NULL && g_regex_match_simple("^[0-9A-Za-z_-]+\\z", id, G_REGEX_RAW, 0))
        return g_strconcat("/v1/instances/", id, NULL);
    usage_failure(error, "\"%s\" is not an instance's id. For a key, use --workflow and --key", id != NULL ? id : "");
    return NULL;
}

static void take_id(Fragment instance, void *id)
{
    *(char **)id = fragment_text(instance, "id");
}

static bool find_id(const Invocation *invocation, char **id, GError **error)
{
    const char *workflow = invocation_value(invocation, "workflow");
    const char *key = invocation_value(invocation, "key");
    if (invocation->argument != NULL && workflow == NULL && key == NULL) {
        *id = g_strdup(invocation->argument);
        return true;
    }
    if (invocation->argument != NULL || workflow == NULL || key == NULL)
        return usage_failure(error, "name the instance either by its ID, or by --workflow and --key");
    g_autoptr(GString) target = g_string_new("/v1/instances");
    query_add(target, "workflow", workflow);
    query_add(target, "key", key);
    g_auto(Pages) pages = {.target = target->str, .limit = 1};
    return pages_visit(&pages, invocation->remote, take_id, id, error) &&
           (*id != NULL || command_failure(error, "%s has no instance with the key \"%s\"", workflow, key));
}

char *subject_path(const Invocation *invocation, GError **error)
{
    g_autofree char *id = NULL;
    return find_id(invocation, &id, error) ? subject_path_of_id(id, error) : NULL;
}
