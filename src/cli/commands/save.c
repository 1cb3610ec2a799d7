/* pawl save */
#include "cli/client/subject.h"
#include "cli/commands.h"
#include "cli/failure.h"

#include <stdio.h>

static bool append(const char *bytes, size_t size, void *file)
{
    g_string_append_len(file, bytes, (gssize)size);
    return true;
}

/* The file is written only once it is whole. It has users' values, so it is the owner's alone. */
static bool save(const Invocation *invocation, GError **error)
{
    const char *name = invocation_value(invocation, "output");
    g_autofree char *path = subject_path(invocation, error);
    if (path == NULL)
        return false;
    g_autofree char *target = g_strconcat(path, "/replay", NULL);
    g_autoptr(GString) file = g_string_new(NULL);
    if (!remote_download(invocation->remote, target, append, file, error))
        return false;
    if (name == NULL) {
        fwrite(file->str, 1, file->len, stdout);
        return true;
    }
    g_autoptr(GError) problem = NULL;
    return g_file_set_contents_full(name, file->str, (gssize)file->len, G_FILE_SET_CONTENTS_NONE, 0600, &problem) ||
           command_failure(error, "%s", problem->message);
}

static const CliOption OPTIONS[] = {
    {SUBJECT_WORKFLOW_OPTION},
    {SUBJECT_KEY_OPTION},
    {"output", CLI_TEXT, "FILE", "Write it there, and not to standard output", NULL},
    {0},
};

const CliCommand CLI_SAVE = {
    .name = "save",
    .argument = "[ID]",
    .summary = "Save an instance's history, to replay it in a test or a debugger",
    .options = OPTIONS,
    .run = save,
};
