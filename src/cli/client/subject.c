#include "cli/client/subject.h"

#include "cli/client/pages.h"
#include "cli/failure.h"
#include "cli/output/terminal.h"

char *subject_path_of_id(const char *id, GError **error)
{
    /* Escaping would not do, since servers and proxies may read %2F as a slash. */
    if (id != NULL && g_regex_match_simple("^[0-9A-Za-z_-]+\\z", id, G_REGEX_RAW, 0))
        return g_strconcat("/v1/instances/", id, NULL);
    usage_failure(error, "\"%s\" is not an instance's id. For a key, use --workflow and --key", id != NULL ? id : "");
    return NULL;
}

typedef struct {
    const char *key;
    char *id;
    bool began_with_key; /* Otherwise it got the key later, or a process that it has called has it. */
} Subject;

static void take_instance(Fragment instance, void *context)
{
    Subject *subject = context;
    subject->id = fragment_text(instance, "id");
    subject->began_with_key = member_is_text(instance, "key", subject->key);
}

static bool find_subject(const Invocation *invocation, Subject *subject, GError **error)
{
    const char *workflow = invocation_value(invocation, "workflow");
    const char *key = subject->key = invocation_value(invocation, "key");
    if (invocation->argument != NULL && workflow == NULL && key == NULL) {
        subject->id = g_strdup(invocation->argument);
        return true;
    }
    if (invocation->argument != NULL || workflow == NULL || key == NULL)
        return usage_failure(error, "name the instance either by its ID, or by --workflow and --key");
    g_autoptr(GString) target = g_string_new("/v1/instances");
    query_add(target, "workflow", workflow);
    query_add(target, "key", key);
    g_auto(Pages) pages = {.target = target->str, .limit = 1};
    if (!pages_visit(&pages, invocation->remote, take_instance, subject, error))
        return false;
    return subject->id != NULL || command_failure(error, "%s has no instance with the key \"%s\"%s", workflow, key,
                                                  remote_has_missed(invocation->remote)
                                                      ? " on the shards that are up. It may be on one that is down"
                                                      : "");
}

static char *find_path(const Invocation *invocation, Subject *subject, GError **error)
{
    char *path = find_subject(invocation, subject, error) ? subject_path_of_id(subject->id, error) : NULL;
    g_clear_pointer(&subject->id, g_free);
    return path;
}

char *subject_path(const Invocation *invocation, GError **error)
{
    return find_path(invocation, &(Subject){0}, error);
}

bool subject_is_given(const Invocation *invocation)
{
    return invocation->argument != NULL || invocation_value(invocation, "key") != NULL;
}

char *subject_action_path(const Invocation *invocation, GError **error)
{
    Subject subject = {0};
    g_autofree char *path = find_path(invocation, &subject, error);
    /* The key may have gone on to its next instance since it was looked up. */
    bool means_latest =
        subject.began_with_key &&
        g_strv_contains((const char *const[]){"pause", "resume", "cancel", "kill", NULL}, invocation->command->name);
    return path != NULL ? g_strconcat(path, "/", invocation->command->name, means_latest ? "?latest=true" : NULL, NULL)
                        : NULL;
}

bool subject_post(const Invocation *invocation, const char *path, const char *body, GError **error)
{
    Fragment instance;
    if (!remote_post(invocation->remote, path, body, &instance, error))
        return false;
    if (invocation->json)
        terminal_print_json(instance);
    else
        terminal_print_filled(member_exists(instance, "cancellation") && !member_exists(instance, "finishedAt")
                                  ? "{id} is {state}, and is being cancelled"
                                  : "{id} is {state}",
                              instance);
    return true;
}

bool subject_act(const Invocation *invocation, const char *body, GError **error)
{
    g_autofree char *path = subject_action_path(invocation, error);
    return path != NULL && subject_post(invocation, path, body, error);
}

bool subject_refuse_options(const Invocation *invocation, const char *const *options, GError **error)
{
    const char *stray = invocation_first_given(invocation, options);
    return stray == NULL || usage_failure(error, "--%s does not apply to one instance", stray);
}
