/* pawl deploy: sends models and decisions, and says what has become of them. */
#include "base/limits.h"
#include "bpmn/catalog/upload.h"
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/output/table.h"
#include "cli/output/terminal.h"

#include <stdio.h>

typedef struct {
    GPtrArray *parts;    /* Of FormPart. */
    GHashTable *paths;   /* Each file's path, by its name in the deployment. */
    GHashTable *scripts; /* The last parts of the names that the models give as resources. */
    size_t bytes;
} Bundle;

typedef bool (*FileTest)(const Bundle *bundle, const char *name);

static void part_free(void *data)
{
    FormPart *part = data;
    g_free(part->filename);
    g_free(part->bytes);
    g_free(part);
}

static void note_scripts(Bundle *bundle, const FormPart *model)
{
    g_autoptr(GRegex) pattern = g_regex_new("resource\\s*=\\s*[\"'](?:[^\"'<]*/)?([^\"'<]+)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match_full(pattern, model->bytes, (gssize)model->size, 0, 0, &match, NULL);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL))
        g_hash_table_add(bundle->scripts, g_match_info_fetch(match, 1));
}

static bool add_file(Bundle *bundle, const char *path, const char *name, GError **error)
{
    const char *rival = g_hash_table_lookup(bundle->paths, name);
    if (rival != NULL)
        return g_str_equal(rival, path) || usage_failure(error, "%s and %s would have the same name", rival, path);
    g_autoptr(GError) problem = NULL;
    FormPart part = {.name = "file"};
    if (!g_file_get_contents(path, &part.bytes, &part.size, &problem))
        return usage_failure(error, "%s", problem->message);
    part.filename = g_strdup(name);
    g_ptr_array_add(bundle->parts, g_memdup2(&part, sizeof part));
    g_hash_table_insert(bundle->paths, part.filename, g_strdup(path));
    if (model_suffix_size(name) > 0)
        note_scripts(bundle, &part);
    bundle->bytes += part.size;
    return bundle->bytes <= BODY_BYTES_MAX ||
           usage_failure(error, "the files are larger than the limit of %zu MiB", BODY_BYTES_MAX / MIB);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Files are named by their path inside the folder, which is `prefix` so far. */
static bool add_folder(Bundle *bundle, const char *folder, const char *prefix, FileTest wants, GError **error)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(GDir) listing = g_dir_open(folder, 0, &problem);
    if (listing == NULL)
        return usage_failure(error, "%s", problem->message);
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);
    for (const char *entry; (entry = g_dir_read_name(listing)) != NULL;)
        if (entry[0] != '.' && !g_str_equal(entry, "node_modules"))
            g_ptr_array_add(entries, g_strdup(entry));
    g_ptr_array_sort(entries, compare_names);
    bool is_read = true;
    for (guint i = 0; i < entries->len && is_read; i++) {
        g_autofree char *path = g_build_filename(folder, entries->pdata[i], NULL);
        g_autofree char *name = g_build_filename(prefix, entries->pdata[i], NULL);
        if (!g_file_test(path, G_FILE_TEST_IS_DIR))
            is_read = !wants(bundle, entries->pdata[i]) || add_file(bundle, path, name, error);
        else if (!g_file_test(path, G_FILE_TEST_IS_SYMLINK))
            is_read = add_folder(bundle, path, name, wants, error);
    }
    return is_read;
}

static bool is_model(G_GNUC_UNUSED const Bundle *bundle, const char *name)
{
    return model_suffix_size(name) > 0 || g_str_has_suffix(name, ".form");
}

static bool is_script(const Bundle *bundle, const char *name)
{
    return g_hash_table_contains(bundle->scripts, name);
}

static bool add_arguments(Bundle *bundle, char **paths, GError **error)
{
    for (char **path = paths; *path != NULL; path++) {
        g_autofree char *name = g_path_get_basename(*path);
        if (!(g_file_test(*path, G_FILE_TEST_IS_DIR) ? add_folder(bundle, *path, "", is_model, error)
                                                     : add_file(bundle, *path, name, error)))
            return false;
    }
    for (char **path = paths; *path != NULL && g_hash_table_size(bundle->scripts) > 0; path++)
        if (g_file_test(*path, G_FILE_TEST_IS_DIR) && !add_folder(bundle, *path, "", is_script, error))
            return false;
    return bundle->parts->len > 0 || usage_failure(error, "there is no .bpmn or .dmn file in %s", paths[0]);
}

static void add_fields(Bundle *bundle, const Invocation *invocation)
{
    for (const CliOption *option = invocation->command->options; option->name != NULL; option++) {
        const char *value = option->field == NULL ? NULL : invocation_value(invocation, option->name);
        if (value != NULL)
            g_ptr_array_add(bundle->parts, g_memdup2(&(FormPart){option->field, NULL, g_strdup(value), strlen(value)},
                                                     sizeof(FormPart)));
    }
}

/* In the form that compilers use, and with the paths that were given, so that an editor can follow them. */
static int64_t print_problems(const Bundle *bundle, Fragment problems, const char *severity)
{
    int64_t count = 0;
    for (FragmentWalk walk = fragment_walk(problems); fragment_next(&walk); count++) {
        g_autofree char *name = fragment_text(walk.value, "file");
        const char *path = name == NULL ? NULL : g_hash_table_lookup(bundle->paths, name);
        g_autoptr(GString) problem = body_from(walk.value);
        body_add_text(problem, "path", path != NULL ? path : name);
        g_autofree char *sentence =
            g_strconcat("{path}", member_exists(walk.value, "line") ? ":{line}" : "", ": ", severity, ": ",
                        member_exists(walk.value, "element") ? "{element}: " : "", "{message}", NULL);
        g_autofree char *line = terminal_fill(sentence, body_fragment(problem));
        fprintf(stderr, "%s\n", line);
    }
    return count;
}

static char *remark_on_definition(Fragment definition)
{
    return g_strdup(member_is_true(definition, "unchanged") ? "unchanged" : "new");
}

static void print_deployment(Fragment deployment)
{
    static const TableColumn COLUMNS[] = {
        {"KIND", "kind"}, {"KEY", "key"}, {"VERSION", "version"}, {"FILE", "file"}, {"STATUS", REMARK}, {0},
    };
    static const TableLayout LAYOUT = {"definitions", COLUMNS, remark_on_definition};
    bool is_new = member_is_true(deployment, "created");
    terminal_print_filled(is_new ? "Deployed as {id}" : "Nothing has changed", deployment);
    g_autoptr(Table) table = table_new(&LAYOUT);
    if (is_new)
        table_add_all(table, fragment_get(deployment, "definitions"));
    for (FragmentWalk walk = fragment_walk(fragment_get(deployment, "unchanged")); fragment_next(&walk);) {
        g_autoptr(GString) row = body_from(walk.value);
        body_add_json(row, "unchanged", "true");
        table_add(table, body_fragment(row));
    }
    table_print(table);
    g_autoptr(GString) names = g_string_new(NULL);
    for (FragmentWalk walk = fragment_walk(fragment_get(deployment, "tasks")); fragment_next(&walk);)
        terminal_append_value(g_string_append(names, names->len > 0 ? ", " : ""), walk.value, NAME_BYTES_MAX);
    if (names->len > 0)
        terminal_print("Tasks for workers to serve: %s", names->str);
}

static bool deploy(const Invocation *invocation, GError **error)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(part_free);
    g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_autoptr(GHashTable) scripts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Bundle bundle = {parts, paths, scripts, 0};
    if (!add_arguments(&bundle, invocation->arguments, error))
        return false;
    add_fields(&bundle, invocation);
    Fragment answer = {0};
    if (!remote_post_form(invocation->remote, "/v1/deployments", parts, &answer, error)) {
        int64_t count = print_problems(&bundle, fragment_get(answer, "problems"), "error");
        if (count == 0)
            return false;
        g_clear_error(error);
        return command_failure(error, "nothing was deployed: %" PRId64 " problem%s", count, plural_s(count));
    }
    print_problems(&bundle, fragment_get(answer, "warnings"), "warning");
    if (invocation->json)
        terminal_print_json(answer);
    else
        print_deployment(answer);
    return true;
}

static const CliOption OPTIONS[] = {
    {"name", CLI_TEXT, "NAME", "A name for the deployment", "name"},
    {"tenant", CLI_TEXT, "TENANT", "The Camunda tenant that it is for", "tenant"},
    {"force", CLI_FLAG, NULL, "Make new versions of unchanged files too", "force"},
    {IDEMPOTENCY_OPTION},
    {0},
};

const CliCommand CLI_DEPLOY = {"deploy", "FILE...", "Deploy BPMN and DMN files, or folders of them", OPTIONS, deploy,
                               NULL,     false};
