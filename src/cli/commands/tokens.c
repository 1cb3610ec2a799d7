/* pawl token create, list and revoke, and pawl whoami. */
#include "access/token.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/moment.h"
#include "cli/output/table.h"
#include "cli/output/terminal.h"
#include "server/offline.h"

#define PATH "/v1/tokens"
#define ALL_TOKENS PATH "?limit=" G_STRINGIFY(STORED_TOKENS_MAX)

#define STORE_OPTION "store", CLI_TEXTS, "URL", "Work on this store, with no server running. Once for each shard", NULL
#define CONFIG_OPTION "config", CLI_TEXT, "FILE", "The same, on the stores of this configuration file", NULL

typedef struct {
    TokenAsking ask;
    const char *id;
    const char *body;
} TokenCall;

static bool call_store(const Invocation *invocation, const TokenCall *call, GString **json, GError **error)
{
    g_auto(Settings) settings;
    settings_init(&settings);
    if (!settings_read_for_stores(&settings, invocation_value(invocation, "config"),
                                  invocation_values(invocation, "store"), error))
        return false;
    log_configure(LOG_ERROR, false);
    const char *missing = call->ask == tokens_create ? NULL : offline_find_missing_file(&settings);
    if (missing != NULL)
        return command_failure(error, "there is no store at %s", missing);
    return offline_ask(&settings, call->ask, call->id, call->body, json, error);
}

static bool call_tokens(const Invocation *invocation, const TokenCall *call, GString **json, GError **error)
{
    if (invocation_values(invocation, "store") != NULL || invocation_value(invocation, "config") != NULL)
        return call_store(invocation, call, json, error);
    g_autofree char *id = call->id == NULL ? NULL : g_uri_escape_string(call->id, NULL, FALSE);
    g_autofree char *target = g_strjoin("/", PATH, id, NULL);
    Fragment answer;
    if (!(call->ask == tokens_list     ? remote_get(invocation->remote, ALL_TOKENS, &answer, error)
          : call->ask == tokens_create ? remote_post(invocation->remote, target, call->body, &answer, error)
                                       : remote_call(invocation->remote, "DELETE", target, NULL, &answer, error)))
        return false;
    *json = g_string_new_len(answer.text, (gssize)answer.size);
    return true;
}

static bool add_namespaces(GString *body, char *const *names, GError **error)
{
    json_auto_t *array = json_array();
    for (char *const *name = names; name != NULL && *name != NULL; name++) {
        g_autoptr(Text) checked = input_name("--namespace", *name, strlen(*name), error);
        if (checked == NULL)
            return false;
        json_array_append_new(array, json_string(*name));
    }
    g_autofree char *text = names == NULL ? NULL : json_dumps(array, JSON_COMPACT);
    body_add_json(body, "namespaces", text);
    return true;
}

static bool create_token(const Invocation *invocation, GError **error)
{
    Role role;
    if (!role_parse(invocation_value(invocation, "role"), &role))
        return usage_failure(error, "--role must be viewer, client, agent, operator or admin");
    g_autoptr(GString) body = invocation_body(invocation);
    g_autoptr(GString) json = NULL;
    if (!add_namespaces(body, invocation_values(invocation, "namespace"), error) ||
        !body_add_moment(body, "expires", invocation, "expires", error) ||
        !call_tokens(invocation, &(TokenCall){tokens_create, NULL, body->str}, &json, error))
        return false;
    if (invocation->json) {
        terminal_print_json(body_fragment(json));
        return true;
    }
    terminal_print_filled("{token}", body_fragment(json));
    g_autofree char *id = terminal_fill("{id}", body_fragment(json));
    terminal_note("the token %s is shown only this once. Programs take it from PAWL_TOKEN", id);
    return true;
}

const CliCommand CLI_TOKEN_CREATE = {
    .name = "token create",
    .summary = "Make a token. From the first one on, every request needs one",
    .options = (const CliOption[]){{"role", CLI_TEXT, "ROLE", "viewer, client, agent, operator or admin", "role"},
                                   {"namespace", CLI_TEXTS, "NAME",
                                    "Only for this namespace, and not for all. May be repeated", NULL},
                                   {"name", CLI_TEXT, "NAME", "Whose it is, for lists and the audit log", "name"},
                                   {"expires", CLI_TEXT, "WHEN", "A span from now such as 90d, or a time", NULL},
                                   {STORE_OPTION},
                                   {CONFIG_OPTION},
                                   {0}},
    .run = create_token,
};

static char *remark_on_token(Fragment token)
{
    return member_exists(token, "namespaces") ? terminal_fill("{namespaces}", token) : g_strdup("all");
}

static const TableLayout LAYOUT = {"tokens",
                                   (const TableColumn[]){{"ID", "id"},
                                                         {"NAME", "name"},
                                                         {"ROLE", "role"},
                                                         {"CREATED", "created"},
                                                         {"EXPIRES", "expires"},
                                                         {"NAMESPACES", REMARK},
                                                         {0}},
                                   remark_on_token};

static bool list_tokens(const Invocation *invocation, GError **error)
{
    g_autoptr(GString) json = NULL;
    if (!call_tokens(invocation, &(TokenCall){.ask = tokens_list}, &json, error))
        return false;
    if (invocation->json) {
        terminal_print_json(body_fragment(json));
        return true;
    }
    g_autoptr(Table) table = table_new(&LAYOUT);
    table_add_all(table, fragment_get(body_fragment(json), "items"));
    table_print_list(table, false);
    return true;
}

const CliCommand CLI_TOKEN_LIST = {
    .name = "token list",
    .summary = "List the tokens",
    .options = (const CliOption[]){{STORE_OPTION}, {CONFIG_OPTION}, {0}},
    .run = list_tokens,
};

static bool revoke_token(const Invocation *invocation, GError **error)
{
    char own_id[TOKEN_ID_CHARS + 1];
    const char *id = token_read_id(invocation->argument, own_id) ? own_id : invocation->argument;
    if (strlen(id) != TOKEN_ID_CHARS)
        return usage_failure(error, "an id has %d characters. `pawl token list` shows them", TOKEN_ID_CHARS);
    g_autoptr(GString) json = NULL;
    if (!call_tokens(invocation, &(TokenCall){tokens_revoke, id, NULL}, &json, error))
        return false;
    g_autoptr(GString) revoked = g_string_new("{}");
    body_add_text(revoked, "id", id);
    if (invocation->json)
        terminal_print_json(body_fragment(revoked));
    else
        terminal_print("%s is revoked", id);
    return true;
}

const CliCommand CLI_TOKEN_REVOKE = {
    .name = "token revoke",
    .argument = "ID",
    .summary = "End a token at once, with all of its connections",
    .options = (const CliOption[]){{STORE_OPTION}, {CONFIG_OPTION}, {0}},
    .run = revoke_token,
};

static bool show_self(const Invocation *invocation, GError **error)
{
    Fragment self;
    if (!remote_get(invocation->remote, "/v1/whoami", &self, error))
        return false;
    g_autoptr(Table) table = table_new(&LAYOUT);
    table_add(table, self);
    if (invocation->json)
        terminal_print_json(self);
    else if (member_is_true(self, "open"))
        terminal_print("The server is open: it has no tokens, and anybody on its machine may do anything");
    else
        table_print(table);
    return true;
}

const CliCommand CLI_WHOAMI = {
    .name = "whoami",
    .summary = "Show the role and the namespaces of PAWL_TOKEN",
    .options = (const CliOption[]){{0}},
    .run = show_self,
};
