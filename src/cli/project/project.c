#include "cli/project/project.h"

#include "cli/failure.h"
#include "cli/local/children.h"
#include "cli/output/terminal.h"

#include <signal.h>

bool project_open(Project *project, const char *folder, const char *boot, GError **error)
{
    project->folder = g_canonicalize_filename(folder, NULL);
    for (const Language *language = LANGUAGES; language->name != NULL; language++) {
        for (const char *const *extension = language->extensions; *extension != NULL; extension++) {
            g_autofree char *name = boot != NULL ? g_strdup(boot) : g_strconcat("boot", *extension, NULL);
            g_autofree char *path = g_canonicalize_filename(name, project->folder);
            if (g_str_has_suffix(name, *extension) && g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
                project->boot = g_steal_pointer(&name);
                project->language = language;
                return true;
            }
        }
    }
    return boot != NULL ? command_failure(error, "%s has no JavaScript or Python file %s", project->folder, boot)
                        : command_failure(error,
                                          "%s has no boot.js or boot.py. Name another file with --boot, or "
                                          "write a project with `pawl init`",
                                          project->folder);
}

void project_clear(Project *project)
{
    g_free(project->folder);
    g_free(project->boot);
}

static char *agent_in(const char *folder, const Language *language)
{
    g_autofree char *path = g_build_filename(folder, language->programs, language->agent, NULL);
    return g_file_test(path, G_FILE_TEST_IS_EXECUTABLE) ? g_steal_pointer(&path) : NULL;
}

/* That of a workspace around the project, or else of an active environment. */
static char *agent_around(const Project *project)
{
    for (g_autofree char *folder = g_strdup(project->folder); !g_str_equal(folder, "/");) {
        g_autofree char *inner = folder;
        folder = g_path_get_dirname(inner);
        char *agent = agent_in(folder, project->language);
        if (agent != NULL)
            return agent;
    }
    return g_find_program_in_path(project->language->agent);
}

/* Only then is it certain that an install does not ask a registry for "pawl", which there may be anyone's. */
static bool has_own_sdk(const Project *project)
{
    g_autofree char *path = g_build_filename(project->folder, project->language->manifest, NULL);
    g_autofree char *manifest = NULL;
    return g_file_get_contents(path, &manifest, NULL, NULL) && strstr(manifest, VENDOR_FOLDER "/pawl-") != NULL;
}

static bool run_to_end(const Project *project, const char *command, GError **error)
{
    terminal_note("running %s", command);
    g_autoptr(Child) child = g_new(Child, 1);
    *child = (Child){.argv = g_strsplit(command, " ", -1), .folder = project->folder, .stop_signal = SIGTERM};
    if (!child_start(child, error))
        return false;
    while (!child_reap(child)) {
        if (!wait_a_moment(error)) {
            kill(-child->pid, SIGTERM);
            child_stop(child);
            return false;
        }
    }
    return !child->has_failed || command_failure(error, "`%s` has failed", command);
}

char *project_agent(const Project *project, GError **error)
{
    const Language *language = project->language;
    char *agent = agent_in(project->folder, language);
    if (agent == NULL && has_own_sdk(project)) {
        for (const char *const *command = language->set_up; *command != NULL; command++)
            if (!run_to_end(project, *command, error))
                return NULL;
        agent = agent_in(project->folder, language);
    }
    agent = agent != NULL ? agent : agent_around(project);
    g_autofree char *shared = agent == NULL ? shared_folder(error) : NULL;
    if (shared != NULL)
        command_failure(error, "%s lacks Pawl's SDK. There, run: %s %s/%s", project->folder, language->installer,
                        shared, language->package);
    return agent;
}
