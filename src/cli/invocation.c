#include "cli/invocation.h"

#include "cli/failure.h"

#include <errno.h>
#include <jansson.h>
#include <stdio.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define RETRY_SECONDS 10

static const CliOption COMMON_OPTIONS[] = {
    {"json", CLI_FLAG, NULL, "Print JSON, for scripts", NULL},
    {"url", CLI_TEXT, "URL", "The server, in place of PAWL_URL", NULL},
    {"namespace", CLI_TEXT, "NAME", "The namespace, in place of PAWL_NAMESPACE", NULL},
    {"ca-file", CLI_TEXT, "FILE", "The authorities to trust for https, in place of PAWL_CA_FILE", NULL},
    {"retry-for", CLI_COUNT, "SECONDS", "How long to try an absent server (default " G_STRINGIFY(RETRY_SECONDS) ")",
     NULL},
    {0},
};

/* Where GOption leaves one option. */
typedef struct {
    const CliOption *option;
    gboolean flag;
    char *text;
    char **texts;
} Slot;

static void slot_free(void *slot)
{
    g_free(((Slot *)slot)->text);
    g_strfreev(((Slot *)slot)->texts);
    g_free(slot);
}

static GOptionEntry entry_of(const CliOption *option)
{
    /* As a "file name" the text arrives as it was typed. As a string GOption would recode it by the locale. */
    return (GOptionEntry){.long_name = option->name,
                          .short_name = g_str_equal(option->name, FILTER_OPTION_NAME) ? 'q' : 0,
                          .arg = option->type == CLI_FLAG ? G_OPTION_ARG_NONE : G_OPTION_ARG_FILENAME,
                          .description = option->help,
                          .arg_description = option->placeholder};
}

GOptionEntry *invocation_entries(const CliOption *options)
{
    GArray *entries = g_array_sized_new(true, true, sizeof(GOptionEntry), 1);
    for (const CliOption *option = options != NULL ? options : COMMON_OPTIONS; option->name != NULL; option++)
        g_array_append_vals(entries, (GOptionEntry[]){entry_of(option)}, 1);
    return (GOptionEntry *)g_array_free(entries, false);
}

static gboolean is_slot_of(const void *slot, const void *name)
{
    return g_str_equal(((const Slot *)slot)->option->name, name);
}

/* A command's own option takes the place of a common one. */
static void declare_options(GOptionContext *context, const CliOption *options, GPtrArray *slots)
{
    for (const CliOption *option = options; option->name != NULL; option++) {
        if (g_ptr_array_find_with_equal_func(slots, option->name, is_slot_of, NULL))
            continue;
        Slot *slot = g_new0(Slot, 1);
        slot->option = option;
        g_ptr_array_add(slots, slot);
        GOptionEntry entries[2] = {entry_of(option)};
        entries[0].arg_data = option->type == CLI_FLAG ? (void *)&slot->flag : (void *)&slot->text;
        if (option->type == CLI_TEXTS) {
            entries[0].arg = G_OPTION_ARG_FILENAME_ARRAY;
            entries[0].arg_data = &slot->texts;
        }
        g_option_context_add_main_entries(context, entries, NULL);
    }
}

/* `path` NULL is standard input. */
static bool append_file(GString *text, const char *path, GError **error)
{
    FILE *file = path != NULL ? fopen(path, "rb") : stdin;
    char block[65536];
    for (size_t size; file != NULL && (size = fread(block, 1, sizeof block, file)) > 0;)
        g_string_append_len(text, block, (gssize)size);
    bool read = (file != NULL && !ferror(file)) ||
                usage_failure(error, "cannot read %s: %s", path != NULL ? path : "standard input", g_strerror(errno));
    if (file != NULL && file != stdin)
        fclose(file);
    return read;
}

/* The text is checked to be one value, so that it can be put into a request as it is. */
static char *read_json(const char *source, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (source[0] != '@' && !g_str_equal(source, "-"))
        g_string_append(text, source);
    else if (!append_file(text, source[0] == '@' ? source + 1 : NULL, error))
        return NULL;
    if (g_str_has_prefix(text->str, BYTE_ORDER_MARK))
        g_string_erase(text, 0, sizeof BYTE_ORDER_MARK - 1);
    json_error_t problem;
    json_auto_t *value =
        json_loadb(text->str, text->len, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &problem);
    if (value == NULL) {
        usage_failure(error, "not JSON at line %d, column %d: %s", problem.line, problem.column, problem.text);
        return NULL;
    }
    return g_strdup(g_strstrip(text->str));
}

static bool check_text(const char *text, CliOptionType type, GError **error)
{
    if (!g_utf8_validate(text, -1, NULL))
        return usage_failure(error, "\"%s\" is not UTF-8", text);
    if (type == CLI_COUNT && !g_regex_match_simple("^(0|[1-9][0-9]{0,11})\\z", text, 0, 0))
        return usage_failure(error, "\"%s\" is not a whole number from 0", text);
    if (type == CLI_INTEGER && !g_regex_match_simple("^(0|-?[1-9][0-9]{0,11})\\z", text, 0, 0))
        return usage_failure(error, "\"%s\" is not a whole number", text);
    if (type == CLI_NUMBER && !g_regex_match_simple("^(0|[1-9][0-9]*)(\\.[0-9]+)?\\z", text, 0, 0))
        return usage_failure(error, "\"%s\" is not a number such as 10 or 0.5", text);
    return true;
}

static bool take_value(Invocation *invocation, const Slot *slot, GError **error)
{
    const CliOption *option = slot->option;
    char *value = NULL;
    if (slot->texts != NULL)
        g_hash_table_insert(invocation->lists, (char *)option->name, g_strdupv(slot->texts));
    if (slot->flag)
        value = g_strdup("true");
    else if (slot->text == NULL)
        return true;
    else if (option->type == CLI_JSON)
        value = read_json(slot->text, error);
    else if (check_text(slot->text, option->type, error))
        value = g_strdup(slot->text);
    if (value == NULL) {
        g_prefix_error(error, "--%s: ", option->name);
        return false;
    }
    g_hash_table_insert(invocation->values, (char *)option->name, value);
    return true;
}

static bool take_argument(Invocation *invocation, char **arguments, GError **error)
{
    const char *wanted = invocation->command->argument;
    size_t count = arguments != NULL ? g_strv_length(arguments) : 0;
    g_auto(GStrv) names = g_strsplit(wanted != NULL ? wanted : "", " ", -1);
    size_t most = wanted != NULL && g_str_has_suffix(wanted, "...") ? SIZE_MAX : g_strv_length(names);
    if (count > most)
        return usage_failure(error, "unexpected argument \"%s\"", arguments[most]);
    if (count < g_strv_length(names) && names[count][0] != '[')
        return usage_failure(error, "%s is missing", names[count]);
    if (count == 0)
        return true;
    invocation->arguments = g_strdupv(arguments);
    invocation->argument = invocation->arguments[0];
    return check_text(arguments[0], CLI_TEXT, error);
}

/* An empty variable counts as unset. */
static const char *from_environment(const char *variable)
{
    const char *value = g_getenv(variable);
    return value != NULL && value[0] != '\0' ? value : NULL;
}

static const char *option_or_variable(const Invocation *invocation, const char *option, const char *variable)
{
    const char *value = invocation_value(invocation, option);
    return value != NULL ? value : from_environment(variable);
}

Invocation *invocation_parse(const CliCommand *command, int argc, char **argv, GError **error)
{
    g_autoptr(GPtrArray) slots = g_ptr_array_new_with_free_func(slot_free);
    g_auto(GStrv) arguments = NULL;
    g_autoptr(GOptionContext) context = g_option_context_new(command->argument);
    g_option_context_set_summary(context, command->summary);
    declare_options(context, command->options, slots);
    if (!command->calls_no_server)
        declare_options(context, COMMON_OPTIONS, slots);
    GOptionEntry rest[2] = {
        {.long_name = G_OPTION_REMAINING, .arg = G_OPTION_ARG_FILENAME_ARRAY, .arg_data = &arguments}};
    g_option_context_add_main_entries(context, rest, NULL);

    g_autoptr(Invocation) invocation = g_new0(Invocation, 1);
    invocation->command = command;
    invocation->values = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    invocation->lists = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_strfreev);
    if (!g_option_context_parse(context, &argc, &argv, error) || !take_argument(invocation, arguments, error))
        return NULL;
    for (unsigned i = 0; i < slots->len; i++)
        if (!take_value(invocation, slots->pdata[i], error))
            return NULL;
    if (command->calls_no_server)
        return g_steal_pointer(&invocation);

    invocation->json = invocation_value(invocation, "json") != NULL;
    const char *token = from_environment("PAWL_TOKEN");
    RemoteSettings settings = {
        .urls = option_or_variable(invocation, "url", "PAWL_URL"),
        .namespace_name = option_or_variable(invocation, "namespace", "PAWL_NAMESPACE"),
        .token = token != NULL ? token : from_environment("ZENATON_API_TOKEN"),
        .ca_file = option_or_variable(invocation, "ca-file", "PAWL_CA_FILE"),
        .idempotency_key = invocation_value(invocation, "idempotency-key"),
        .retry_seconds = (int64_t)invocation_count(invocation, "retry-for", RETRY_SECONDS),
    };
    invocation->remote = remote_new(&settings, error);
    return invocation->remote != NULL ? g_steal_pointer(&invocation) : NULL;
}

void invocation_free(Invocation *invocation)
{
    g_clear_pointer(&invocation->remote, remote_free);
    g_hash_table_unref(invocation->values);
    g_hash_table_unref(invocation->lists);
    g_strfreev(invocation->arguments);
    g_free(invocation);
}

const char *invocation_value(const Invocation *invocation, const char *option)
{
    return g_hash_table_lookup(invocation->values, option);
}

char *const *invocation_values(const Invocation *invocation, const char *option)
{
    return g_hash_table_lookup(invocation->lists, option);
}

uint64_t invocation_count(const Invocation *invocation, const char *option, uint64_t otherwise)
{
    const char *value = invocation_value(invocation, option);
    return value != NULL ? g_ascii_strtoull(value, NULL, 10) : otherwise;
}

const char *invocation_first_given(const Invocation *invocation, const char *const *options)
{
    while (*options != NULL && invocation_value(invocation, *options) == NULL)
        options++;
    return *options;
}

bool invocation_require(const Invocation *invocation, const char *option, GError **error)
{
    return invocation_value(invocation, option) != NULL || usage_failure(error, "--%s is missing", option);
}

GString *invocation_body(const Invocation *invocation)
{
    GString *body = g_string_new("{}");
    for (const CliOption *option = invocation->command->options; option->name != NULL; option++) {
        const char *value = option->field != NULL ? invocation_value(invocation, option->name) : NULL;
        (option->type == CLI_TEXT ? body_add_text : body_add_json)(body, option->field, value);
    }
    return body;
}

char *invocation_query(const Invocation *invocation, const char *path)
{
    GString *target = g_string_new(path);
    for (const CliOption *option = invocation->command->options; option->name != NULL; option++)
        if (option->field != NULL)
            query_add(target, option->field, invocation_value(invocation, option->name));
    return g_string_free(target, false);
}
