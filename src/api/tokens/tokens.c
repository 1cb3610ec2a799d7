#include "api/tokens/tokens.h"

#include "access/token.h"
#include "api/http/writer.h"
#include "base/error.h"
#include "bpmn/catalog/changes.h"
#include "core/tokens.h"
#include "engine/damage/damage.h"
#include "engine/peers/freshness.h"

#define TOKEN_SPACES_MAX 100

typedef struct {
    Request request;
    Engine *engine;
    Caller *caller;
    int64_t logouts; /* What a logout stores. */
    GString *json;
    void (*answer)(void *context, GString *json, const GError *error);
    void *context;
} TokenChange;

void put_caller(GString *out, const Caller *caller)
{
    put_text(out, "id", caller->id);
    put_text(out, "name", caller->name);
    put_string(out, "role", ROLE_NAMES[caller->role]);
    if (caller->spaces == NULL) {
        put_value(out, "namespaces", NULL);
    } else {
        put_array(out, "namespaces");
        for (guint i = 0; i < caller->spaces->len; i++)
            put_text(out, NULL, caller->spaces->pdata[i]);
        end_array(out);
    }
    put_time(out, "created", caller->created);
    put_time(out, "expires", caller->expires);
}

static bool is_within(const Caller *token, const Caller *admin)
{
    if (admin == NULL || token->spaces == NULL)
        return admin == NULL || caller_sees(admin, NULL);
    for (guint i = 0; i < token->spaces->len; i++) {
        if (!caller_sees(admin, token->spaces->pdata[i]))
            return false;
    }
    return true;
}

/* The record decides, since this node's table may be behind it. */
static bool check_maker(Request *request, const Record *record, GError **error)
{
    const Caller *caller = ((TokenChange *)request)->caller;
    if (caller == NULL)
        return true;
    g_autofree char *name = g_strconcat(TOKEN_VARIABLE_PREFIX, text_string(caller->id), NULL);
    return (caller->id == NULL ? record_edition(record) == 0 : record_variable(record, 0, name) != NULL) ||
           fail(error, PAWL_ERROR_UNAUTHORIZED, "this server needs a token that has not been revoked");
}

static bool check_room(Request *request, const Record *record, GError **error)
{
    /* One variable is the edition. */
    int count = record->tokens.variables == NULL ? 0 : g_tree_nnodes(record->tokens.variables) - 1;
    return check_maker(request, record, error) &&
           (count < STORED_TOKENS_MAX ||
            fail(error, PAWL_ERROR_TOO_LARGE, "there are %d tokens, which is the limit. Revoke some first",
                 STORED_TOKENS_MAX));
}

static int64_t read_logouts(const char *id, Text *stored)
{
    StoredToken *token = token_load(id, stored);
    int64_t logouts = token == NULL ? 0 : token->logouts;
    g_clear_pointer(&token, stored_token_free);
    return logouts;
}

/* A logout that another has overtaken would bring logins back, or escape the limit. */
static bool check_logout(Request *request, const Record *record, GError **error)
{
    const TokenChange *change = (TokenChange *)request;
    const char *id = change->caller->id->data;
    g_autofree char *name = g_strconcat(TOKEN_VARIABLE_PREFIX, id, NULL);
    return check_maker(request, record, error) &&
           (read_logouts(id, record_variable(record, 0, name)->value) < change->logouts ||
            fail(error, PAWL_ERROR_BUSY, "this token is being logged out already"));
}

static void finish_change(Request *request)
{
    g_autofree TokenChange *change = (TokenChange *)request;
    g_autoptr(GString) json = change->json;
    const GError *error = request->verdict.error;
    change->answer(change->context, error == NULL ? g_steal_pointer(&json) : NULL, error);
    caller_unref(change->caller);
    request_clear(request);
}

static void submit_in_place_of_damage(void *data, const GError *error)
{
    TokenChange *change = data;
    if (error == NULL) {
        engine_submit(change->engine, &change->request);
        return;
    }
    change->request.verdict.error = g_error_copy(error);
    finish_change(&change->request);
}

/* Takes `stored` and `json`. A new token has both, a logout only the first, and a revocation neither. */
static void submit_change(const TokenQuestion *question, const char *id, Text *stored, GString *json)
{
    TokenChange *change = g_new(TokenChange, 1);
    *change = (TokenChange){{.command.space = text_from(TOKENS_SPACE),
                             .may_repeat = true,
                             .vet = json != NULL     ? check_room
                                    : stored != NULL ? check_logout
                                                     : check_maker,
                             .done = finish_change},
                            question->engine,
                            caller_ref(question->caller),
                            stored == NULL ? 0 : read_logouts(id, stored),
                            json,
                            question->answer,
                            question->context};
    CatalogChange *edit = catalog_change_attach(&change->request.command, CATALOG_SET);
    edit->name = text_printf(TOKEN_VARIABLE_PREFIX "%s", id);
    edit->source = stored;
    if (!access_is_lost(question->access)) {
        engine_submit(question->engine, &change->request);
        return;
    }
    /* Only whoever has the store gets this far. The new table must outrank the copies of the old one. */
    edit->time = engine_now(question->engine);
    InstanceId damaged = catalog_run(change->request.command.space);
    engine_discard(question->engine, &damaged, submit_in_place_of_damage, change);
}

static gboolean is_same_text(const void *a, const void *b)
{
    return text_equal(a, b);
}

static GPtrArray *read_spaces(const Body *body)
{
    if (!body_has(body, "namespaces"))
        return NULL;
    GPtrArray *spaces = body_names(body, "namespaces");
    if (*body->error == NULL && spaces->len > TOKEN_SPACES_MAX)
        fail(body->error, PAWL_ERROR_INVALID, "a token can name at most %d namespaces", TOKEN_SPACES_MAX);
    for (guint i = spaces->len, first = 0; *body->error == NULL && i-- > 0;) {
        if (g_ptr_array_find_with_equal_func(spaces, spaces->pdata[i], is_same_text, &first) && first < i)
            g_ptr_array_remove_index(spaces, i);
    }
    return spaces;
}

static bool read_wish(const TokenQuestion *question, Caller *wish)
{
    const Body *body = question->body;
    body_require(body, "role");
    g_autoptr(Text) role = body_text(body, "role", input_name);
    wish->name = body_text(body, "name", input_name);
    wish->spaces = read_spaces(body);
    wish->created = engine_now(question->engine);
    wish->expires = body_time(body, "expires");
    if (*body->error != NULL || !input_choice("the role", role, ROLE_NAMES, body->error))
        return false;
    role_parse(role->data, &wish->role);
    if (wish->expires != 0 && wish->expires <= wish->created)
        return fail(body->error, PAWL_ERROR_INVALID, "the token would have expired already");
    if (question->caller != NULL && question->caller->id == NULL && !caller_may(wish, NEED_CLUSTER))
        return fail(body->error, PAWL_ERROR_INVALID,
                    "from the first token on, every request needs one. So the first must have the role admin, in all "
                    "namespaces");
    if (access_has_no_tokens(question->access) && engine_has_shard_down(question->engine))
        return fail(body->error, PAWL_ERROR_STORAGE,
                    "the first token needs all shards to be up, since a node that reached only one that had missed it "
                    "would be open");
    return is_within(wish, question->caller) ||
           fail(body->error, PAWL_ERROR_FORBIDDEN,
                "an admin of some namespaces can make tokens only for those, and must name them");
}

void tokens_create(const TokenQuestion *question)
{
    g_autoptr(Caller) wish = caller_new();
    if (!read_wish(question, wish)) {
        question->answer(question->context, NULL, *question->body->error);
        return;
    }
    Text *stored;
    g_autofree char *token = token_mint(wish, &stored);
    GString *out = g_string_new(NULL);
    put_object(out, NULL);
    put_caller(out, wish);
    put_string(out, "token", token);
    end_object(out);
    submit_change(question, wish->id->data, stored, out);
}

void tokens_list(const TokenQuestion *question)
{
    g_autoptr(GPtrArray) callers = access_list(question->access);
    GString *out = g_string_new(NULL);
    begin_list(out);
    const Text *last = question->cursor;
    size_t count = 0;
    bool has_more = false;
    for (guint i = 0; i < callers->len && !has_more; i++) {
        const Caller *token = callers->pdata[i];
        if (text_compare(token->id, last) <= 0 || !is_within(token, question->caller))
            continue;
        has_more = count > 0 && count == question->limit;
        if (has_more)
            continue;
        put_object(out, NULL);
        put_caller(out, token);
        end_object(out);
        last = token->id;
        count++;
    }
    end_items(out, has_more ? last : NULL);
    end_object(out);
    question->answer(question->context, out, NULL);
}

void tokens_revoke(const TokenQuestion *question)
{
    const Caller *token = access_find(question->access, question->id);
    if (token != NULL && is_within(token, question->caller)) {
        submit_change(question, question->id, NULL, NULL);
        return;
    }
    /* What was given may be a whole token, so it is not quoted. */
    g_autoptr(GError) error = NULL;
    fail(&error, PAWL_ERROR_NOT_FOUND, "no token has that id. `pawl token list` shows them");
    question->answer(question->context, NULL, error);
}

void tokens_log_out(const TokenQuestion *question)
{
    const Caller *caller = question->caller;
    g_autoptr(GError) error = NULL;
    Text *stored = caller->id == NULL ? NULL : access_after_logout(question->access, caller, &error);
    if (stored != NULL)
        submit_change(question, caller->id->data, stored, NULL);
    else
        question->answer(question->context, NULL, error);
}
