#include "server/offline.h"

#include "api/audit/deed.h"
#include "base/error.h"
#include "server/server.h"
#include "store/sqlite/sqlite.h"

typedef struct {
    ServerChore chore;
    TokenAsking ask;
    const char *id;
    Body body;
    json_t *arguments; /* The same, for the audit log. */
    GString **json;
    GError *error;
    TokenQuestion asked;
    AuditEntry *audit;
} OfflineQuestion;

static void finish(void *question, G_GNUC_UNUSED const GError *error)
{
    ((OfflineQuestion *)question)->chore.is_done = true;
}

static void take_answer(void *context, GString *json, const GError *error)
{
    OfflineQuestion *question = context;
    *question->json = json;
    if (error != NULL && question->error == NULL)
        question->error = g_error_copy(error);
    if (question->audit == NULL) {
        finish(question, NULL);
        return;
    }
    g_autofree char *id = json == NULL ? NULL : fragment_text((Fragment){json->str, json->len}, "id");
    deed_set_target(question->audit, id);
    audit_close(question->audit, error == NULL ? "ok" : error_name(error), finish, question);
}

static void ask_or_fail(void *data, const GError *error)
{
    OfflineQuestion *question = data;
    if (error != NULL)
        take_answer(question, NULL, error);
    else
        question->ask(&question->asked);
}

static void begin(ServerChore *chore, Engine *engine, const Access *access)
{
    OfflineQuestion *question = (OfflineQuestion *)chore;
    question->asked =
        (TokenQuestion){engine, access, NULL, question->id, &question->body, take_answer, question, 0, NULL};
    g_autoptr(GError) error = NULL;
    if ((question->ask != tokens_create && !access_check_known(access, &error)) || question->ask == tokens_list) {
        ask_or_fail(question, error);
        return;
    }
    question->audit =
        deed_open(engine, &(Deed){.api = "store",
                                  .need = NEED_SOME_ADMIN,
                                  .action = question->ask == tokens_create ? "token.create" : "token.revoke",
                                  .target = question->id,
                                  .arguments = question->arguments});
    audit_announce(question->audit, ask_or_fail, question);
}

bool offline_ask(const Settings *settings, TokenAsking ask, const char *id, const char *body, GString **json,
                 GError **error)
{
    json_auto_t *arguments = body == NULL ? NULL : json_loads(body, JSON_READ_FLAGS, NULL);
    OfflineQuestion question = {.chore.begin = begin, .ask = ask, .id = id, .json = json, .arguments = arguments};
    bool has_run = body_parse(&question.body, body, body == NULL ? 0 : strlen(body), TOKEN_FIELDS, &question.error) &&
                   server_do_chore(settings, &question.chore, error);
    body_clear(&question.body);
    if (question.error == NULL)
        return has_run;
    g_clear_error(error);
    g_propagate_error(error, question.error);
    return false;
}

const char *offline_find_missing_file(const Settings *settings)
{
    for (char *const *url = settings->stores; *url != NULL; url++) {
        if (g_str_has_prefix(*url, SQLITE_SCHEME) && !g_file_test(*url + strlen(SQLITE_SCHEME), G_FILE_TEST_EXISTS))
            return *url + strlen(SQLITE_SCHEME);
    }
    return NULL;
}

static void append_option(GString *command, const char *name, const char *value)
{
    bool is_plain = g_regex_match_simple("^[A-Za-z0-9_./:@,=+-]+\\z", value, G_REGEX_RAW, 0);
    g_autofree char *word = is_plain ? g_strdup(value) : g_shell_quote(value);
    g_string_append_printf(command, " --%s %s", name, word);
}

bool offline_ask_for_token(const Settings *settings, GError **error)
{
    g_autoptr(GString) command = g_string_new("pawl token create --role admin");
    bool lacks_password = false;
    if (settings->has_stores_from_file)
        append_option(command, "config", settings->config);
    for (char *const *url = settings->stores; !settings->has_stores_from_file && *url != NULL; url++) {
        g_autofree char *label = store_label(*url);
        lacks_password |= !g_str_equal(label, *url);
        append_option(command, "store", label);
    }
    return fail(error, PAWL_ERROR_INVALID,
                "other machines could reach %s, so it needs a token. Make the first one%s, and start again: %s",
                settings->listen, lacks_password ? " (put the store's password back in)" : "", command->str);
}
