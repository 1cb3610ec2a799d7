#include "access/access.h"

#include "access/login.h"
#include "base/error.h"
#include "base/limits.h"
#include "bpmn/catalog/changes.h"
#include "engine/models/catalogs.h"
#include "engine/peers/freshness.h"

/* A node that is not linked when a token is revoked is not told. So it reads the table again this often, */
#define RECHECK_PAUSE SECOND
/* ceases to call a token unknown when that has failed for this long, */
#define DOUBT_AFTER (3 * SECOND)
/* and lets nobody in after this long, which is more than a failover takes. */
#define DISTRUST_AFTER (10 * SECOND)

/* Any role may log out, and each time the table's record grows and all nodes read it. */
#define LOGOUTS_AT_ONCE 30
#define LOGOUT_PAUSE (60 * SECOND)

#define WAY_BACK                                                                                                       \
    "Restore a backup, or stop the server and start afresh with `pawl token create --role admin --store URL`"

struct Access {
    Engine *engine;
    Text *space;
    Address address;
    Caller *anybody;
    GHashTable *tokens; /* StoredToken by id. */
    int64_t edition;
    int64_t next_expiry; /* 0 for none. */
    bool is_exposed;
    bool is_known;
    bool is_rechecking;
    int64_t asked_at; /* These two are on the steady clock. */
    int64_t sure_at;
    int64_t age; /* Of that certainty, at the latest refresh. */
};

Access *access_new(Engine *engine, bool is_exposed)
{
    Access *access = g_new(Access, 1);
    *access = (Access){.engine = engine,
                       .space = text_from(TOKENS_SPACE),
                       .anybody = caller_new(),
                       .tokens = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, stored_token_free),
                       .is_exposed = is_exposed};
    access->address = catalog_run(access->space).address;
    access->anybody->role = ROLE_ADMIN;
    return access;
}

void access_free(Access *access)
{
    text_unref(access->space);
    caller_unref(access->anybody);
    g_hash_table_unref(access->tokens);
    g_free(access);
}

/* Only new and changed ones are parsed. */
static void load_tokens(Access *access, const Catalog *catalog)
{
    g_autoptr(GHashTable) earlier = access->tokens;
    access->tokens = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, stored_token_free);
    access->edition = catalog_edition(catalog);
    GHashTableIter variables;
    g_hash_table_iter_init(&variables, catalog_variables(catalog));
    for (Text *name, *stored; g_hash_table_iter_next(&variables, (void **)&name, (void **)&stored);) {
        if (!g_str_has_prefix(name->data, TOKEN_VARIABLE_PREFIX))
            continue;
        const char *id = name->data + strlen(TOKEN_VARIABLE_PREFIX);
        StoredToken *token = g_hash_table_lookup(earlier, id);
        if (token != NULL && text_equal(token->stored, stored))
            g_hash_table_steal(earlier, id);
        else
            token = token_load(id, stored);
        if (token != NULL)
            g_hash_table_insert(access->tokens, token->caller->id->data, token);
    }
}

static void find_next_expiry(Access *access)
{
    int64_t now = engine_now(access->engine);
    access->next_expiry = 0;
    GHashTableIter tokens;
    g_hash_table_iter_init(&tokens, access->tokens);
    for (StoredToken *token; g_hash_table_iter_next(&tokens, NULL, (void **)&token);) {
        int64_t expires = token->caller->expires;
        if (expires > now && (access->next_expiry == 0 || expires < access->next_expiry))
            access->next_expiry = expires;
    }
}

static void finish_recheck(void *data, const GError *error)
{
    Access *access = data;
    access->is_rechecking = false;
    if (error == NULL)
        access->sure_at = MAX(access->sure_at, access->asked_at);
}

/* While the table's shard is down nothing can be revoked, and the other shards must work on. */
static void follow_holder(Access *access, bool is_first)
{
    CatalogSource source = engine_catalog_source(access->engine, &access->address);
    int64_t now = engine_steady_now(access->engine);
    if (is_first || source != CATALOG_ELSEWHERE)
        access->sure_at = now;
    access->age = now - access->sure_at;
    if (source == CATALOG_HERE || access->is_rechecking || now - access->asked_at < RECHECK_PAUSE)
        return;
    access->is_rechecking = true;
    access->asked_at = now;
    engine_reread_catalog(access->engine, &access->address, finish_recheck, access);
}

bool access_refresh(Access *access)
{
    const Catalog *catalog = engine_catalog(access->engine, access->space);
    access->is_known |= engine_check_catalogs(access->engine, NULL);
    if (catalog_edition(catalog) == 0)
        return false;
    bool was_trusted = access->age < DISTRUST_AFTER;
    follow_holder(access, access->edition == 0);
    bool is_new = catalog_edition(catalog) != access->edition;
    if (is_new)
        load_tokens(access, catalog);
    if (!is_new && (access->next_expiry == 0 || engine_now(access->engine) < access->next_expiry))
        return was_trusted && access->age >= DISTRUST_AFTER;
    find_next_expiry(access);
    return true;
}

bool access_is_lost(const Access *access)
{
    return access->is_known && access->edition == 0 && engine_has_lost_catalog(access->engine, access->space);
}

bool access_check_discardable(const InstanceId *id, GError **error)
{
    g_autoptr(Text) space = text_from(TOKENS_SPACE);
    InstanceId tokens = catalog_run(space);
    return !address_equal(&id->address, &tokens.address) ||
           fail(error, PAWL_ERROR_INVALID,
                "that record has the tokens, and without it the server would be open. Is it damaged? " WAY_BACK);
}

bool access_has_no_tokens(const Access *access)
{
    return access->is_known && access->edition == 0 && !access_is_lost(access);
}

bool access_is_open(const Access *access)
{
    return !access->is_exposed && access_has_no_tokens(access);
}

static bool check_table(const Access *access, int64_t age_max, GError **error)
{
    if (!access->is_known)
        return fail(error, PAWL_ERROR_STORAGE,
                    "this node has not learned who may use it: it cannot reach its store, or the other nodes. Its log "
                    "has the cause");
    if (access_is_lost(access))
        return fail(error, PAWL_ERROR_DAMAGED, "the store's record of tokens is damaged. " WAY_BACK);
    return access->age < age_max ||
           fail(error, PAWL_ERROR_STORAGE, "this node is cut off from the one that has the tokens");
}

bool access_check_known(const Access *access, GError **error)
{
    return check_table(access, DISTRUST_AFTER, error);
}

static bool refuse(GError **error, const char *reason)
{
    return fail(error, PAWL_ERROR_UNAUTHORIZED, "%s", reason);
}

static bool check_expiry(const Access *access, const Caller *caller, GError **error)
{
    return caller->expires == 0 || engine_now(access->engine) < caller->expires ||
           refuse(error, "the token has expired");
}

static const StoredToken *find_shown(const Access *access, const char *shown, GError **error)
{
    char id[TOKEN_ID_CHARS + 1];
    if (shown == NULL || !token_read_id(shown, id)) {
        refuse(error, shown == NULL
                          ? "this server needs a token. Give it in PAWL_TOKEN, or as Authorization: Bearer"
                          : "that is not a token of Pawl's, or not all of one. `pawl token create` makes them");
        return NULL;
    }
    const StoredToken *token = g_hash_table_lookup(access->tokens, id);
    if (token != NULL && token_matches(token, shown))
        return token;
    if (check_table(access, DOUBT_AFTER, error))
        refuse(error, "the token is unknown, or has been revoked");
    return NULL;
}

Caller *access_identify(const Access *access, const char *shown, GError **error)
{
    if (access_is_open(access))
        return caller_ref(access->anybody);
    const StoredToken *token = access_check_known(access, error) ? find_shown(access, shown, error) : NULL;
    return token != NULL && check_expiry(access, token->caller, error) ? caller_ref(token->caller) : NULL;
}

char *access_log_in(const Access *access, const char *shown)
{
    return login_seal(find_shown(access, shown, NULL), shown, engine_now(access->engine) + LOGIN_LIFE);
}

Caller *access_identify_login(const Access *access, const char *login, GError **error)
{
    char id[TOKEN_ID_CHARS + 1];
    const StoredToken *token = login_read_id(login, id) ? g_hash_table_lookup(access->tokens, id) : NULL;
    g_autofree char *shown = token == NULL ? NULL : login_open(token, login, engine_now(access->engine));
    if (shown != NULL || access_is_open(access))
        return access_identify(access, shown, error);
    if (check_table(access, DOUBT_AFTER, error))
        refuse(error, "the login has ended");
    return NULL;
}

Text *access_after_logout(const Access *access, const Caller *caller, GError **error)
{
    const StoredToken *token = g_hash_table_lookup(access->tokens, caller->id->data);
    if (token == NULL)
        return NULL;
    int64_t now = engine_now(access->engine);
    if (token->logouts - now <= (LOGOUTS_AT_ONCE - 1) * LOGOUT_PAUSE)
        return token_with_logouts(token, MAX(token->logouts, now) + LOGOUT_PAUSE);
    fail(error, PAWL_ERROR_BUSY, "this token has logged out too often. Wait for a minute, or revoke it");
    return NULL;
}

bool access_confirm(const Access *access, const Caller *caller, GError **error)
{
    if (caller->id == NULL)
        return access_is_open(access) || refuse(error, "this server needs a token from now on");
    return (access_find(access, caller->id->data) != NULL || refuse(error, "the token has been revoked")) &&
           check_expiry(access, caller, error) && access_check_known(access, error);
}

Caller *access_find(const Access *access, const char *id)
{
    const StoredToken *token = g_hash_table_lookup(access->tokens, id);
    return token == NULL ? NULL : token->caller;
}

static int compare_ids(const void *a, const void *b)
{
    return text_compare((*(const Caller *const *)a)->id, (*(const Caller *const *)b)->id);
}

GPtrArray *access_list(const Access *access)
{
    GPtrArray *callers = g_ptr_array_new();
    GHashTableIter tokens;
    g_hash_table_iter_init(&tokens, access->tokens);
    for (StoredToken *token; g_hash_table_iter_next(&tokens, NULL, (void **)&token);)
        g_ptr_array_add(callers, token->caller);
    g_ptr_array_sort(callers, compare_ids);
    return callers;
}
