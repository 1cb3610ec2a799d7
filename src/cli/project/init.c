/* pawl init: a new project, from a template and with its own copy of the SDK. */
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/output/terminal.h"
#include "cli/project/language.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

/* Packaging tools leave out a file with the real name. */
#define IGNORE_TEMPLATE "gitignore"

typedef struct {
    char *path;
    GString *content;
} NewFile;

static void new_file_free(void *data)
{
    NewFile *file = data;
    g_free(file->path);
    g_string_free(file->content, true);
    g_free(file);
}

static NewFile *plan_copy(GPtrArray *files, const char *from, const char *name, const char *to, const char *new_name,
                          GError **error)
{
    g_autofree char *source = g_build_filename(from, name, NULL);
    g_autofree char *bytes = NULL;
    size_t size = 0;
    if (!g_file_get_contents(source, &bytes, &size, error))
        return NULL;
    NewFile *file = g_new(NewFile, 1);
    *file = (NewFile){g_build_filename(to, new_name, NULL), g_string_new_len(bytes, (gssize)size)};
    g_ptr_array_add(files, file);
    return file;
}

static bool plan_project(GPtrArray *files, const Language *language, const char *folder, GError **error)
{
    g_autofree char *shared = shared_folder(error);
    if (shared == NULL)
        return false;
    g_autofree char *template = g_build_filename(shared, "templates", language->name, NULL);
    g_autoptr(GDir) names = g_dir_open(template, 0, error);
    if (names == NULL)
        return false;
    g_autofree char *package = g_build_filename(VENDOR_FOLDER, language->package, NULL);
    for (const char *name; (name = g_dir_read_name(names)) != NULL;) {
        NewFile *file =
            plan_copy(files, template, name, folder, g_str_equal(name, IGNORE_TEMPLATE) ? ".gitignore" : name, error);
        if (file == NULL)
            return false;
        g_string_replace(file->content, "@PACKAGE@", package, 0);
    }
    return plan_copy(files, shared, language->package, folder, package, error) != NULL;
}

static bool check_all_are_new(const GPtrArray *files, GError **error)
{
    g_autoptr(GString) taken = g_string_new(NULL);
    for (guint i = 0; i < files->len; i++) {
        const NewFile *file = files->pdata[i];
        if (lstat(file->path, &(struct stat){0}) == 0)
            g_string_append_printf(taken, "%s%s", taken->len > 0 ? ", " : "", file->path);
    }
    return taken->len == 0 ||
           command_failure(error, "nothing was written, so as not to replace %s. Name a new folder: pawl init FOLDER",
                           taken->str);
}

static bool write_new(const NewFile *file, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(file->path);
    FILE *stream = g_mkdir_with_parents(folder, 0777) == 0 ? fopen(file->path, "wbx") : NULL;
    bool is_written = stream != NULL && fwrite(file->content->str, 1, file->content->len, stream) == file->content->len;
    if (stream != NULL && fclose(stream) != 0)
        is_written = false;
    return is_written || command_failure(error, "cannot write %s: %s", file->path, g_strerror(errno));
}

static void say_what_is_next(const Language *language, const char *folder)
{
    terminal_print("Wrote a %s project. Its README.md says what to try. To run it:", language->name);
    putchar('\n');
    if (folder != NULL) {
        g_autofree char *quoted =
            g_regex_match_simple("^[\\w./-]+\\z", folder, 0, 0) ? g_strdup(folder) : g_shell_quote(folder);
        terminal_print("  cd %s", quoted);
    }
    terminal_print("  %s dev", g_path_is_absolute(program_invocation_name) ? program_invocation_name : "pawl");
}

static bool run_init(const Invocation *invocation, GError **error)
{
    const char *name = invocation_value(invocation, "language");
    const Language *language = LANGUAGES;
    while (name != NULL && language->name != NULL && !g_str_equal(language->name, name))
        language++;
    if (language->name == NULL)
        return usage_failure(error, "--language must be node or python");
    const char *folder = invocation->argument;
    if (folder != NULL && *folder == '\0')
        return usage_failure(error, "FOLDER is empty");
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(new_file_free);
    if (!plan_project(files, language, folder != NULL ? folder : "", error) || !check_all_are_new(files, error))
        return false;
    for (guint i = 0; i < files->len; i++)
        if (!write_new(files->pdata[i], error))
            return false;
    say_what_is_next(language, folder);
    return true;
}

static const CliOption OPTIONS[] = {
    {"language", CLI_TEXT, "node|python", "The project's language (default node)", NULL},
    {0},
};

const CliCommand CLI_INIT = {
    .name = "init",
    .argument = "[FOLDER]",
    .summary = "Write a small Node or Python project",
    .options = OPTIONS,
    .run = run_init,
    .calls_no_server = true,
};
