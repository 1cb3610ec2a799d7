/* A token is pawl_ID_SECRET, both in hex. It is stored as JSON: {sha256 (of all of it, in Base64), role, name?,
 * namespaces?, created, expires?, logouts?}. Members may be added, and none may change its meaning. */
#include "access/token.h"

#include "base/json_tree.h"

#include <gnutls/crypto.h>

#define PREFIX "pawl_"
#define SECRET_CHARS 64
#define TOKEN_CHARS (strlen(PREFIX) + TOKEN_ID_CHARS + 1 + SECRET_CHARS)

static char *random_hex(size_t chars)
{
    uint8_t bytes[SECRET_CHARS / 2];
    if (gnutls_rnd(GNUTLS_RND_KEY, bytes, sizeof bytes) != 0)
        g_error("the system gives no random bytes");
    char *hex = g_malloc(chars + 1);
    gnutls_hex_encode(&(gnutls_datum_t){bytes, (unsigned)chars / 2}, hex, &(size_t){chars + 1});
    return hex;
}

static void hash_token(const char *token, uint8_t hash[TOKEN_HASH_BYTES])
{
    if (gnutls_hash_fast(GNUTLS_DIG_SHA256, token, strlen(token), hash) != 0)
        g_error("GnuTLS has no SHA-256");
}

char *token_mint(Caller *caller, Text **stored)
{
    g_autofree char *id = random_hex(TOKEN_ID_CHARS);
    g_autofree char *secret = random_hex(SECRET_CHARS);
    char *token = g_strconcat(PREFIX, id, "_", secret, NULL);
    caller->id = text_from(id);
    uint8_t hash[TOKEN_HASH_BYTES];
    hash_token(token, hash);
    g_autofree char *encoded = g_base64_encode(hash, sizeof hash);
    json_t *spaces = caller->spaces == NULL ? NULL : json_array();
    for (guint i = 0; spaces != NULL && i < caller->spaces->len; i++)
        json_array_append_new(spaces, json_string(text_string(caller->spaces->pdata[i])));
    json_auto_t *json =
        json_pack("{s:s,s:s,s:s*,s:o*,s:I,s:o*}", "sha256", encoded, "role", ROLE_NAMES[caller->role], "name",
                  text_string(caller->name), "namespaces", spaces, "created", (json_int_t)caller->created, "expires",
                  caller->expires == 0 ? NULL : json_integer(caller->expires));
    *stored = json_to_text(json);
    return token;
}

StoredToken *token_load(const char *id, Text *stored)
{
    json_auto_t *json = json_loadb(text_string(stored), text_size(stored), 0, NULL);
    const char *encoded = json_member_string(json, "sha256");
    gsize size = 0;
    g_autofree guchar *hash = encoded == NULL ? NULL : g_base64_decode(encoded, &size);
    g_autoptr(Caller) caller = caller_new();
    if (hash == NULL || size != TOKEN_HASH_BYTES || !role_parse(json_member_string(json, "role"), &caller->role))
        return NULL;
    caller->id = text_from(id);
    caller->name = member_text(json, "name");
    caller->created = json_member_integer(json, "created");
    caller->expires = json_member_integer(json, "expires");
    const json_t *spaces = json_object_get(json, "namespaces");
    if (spaces != NULL)
        caller->spaces = g_ptr_array_new_with_free_func((GDestroyNotify)text_unref);
    for (size_t i = 0; i < json_array_size(spaces); i++)
        g_ptr_array_add(caller->spaces, text_from(json_string_value(json_array_get(spaces, i))));
    StoredToken *token = g_new(StoredToken, 1);
    token->caller = g_steal_pointer(&caller);
    memcpy(token->hash, hash, size);
    token->logouts = json_member_integer(json, "logouts");
    token->stored = text_ref(stored);
    return token;
}

Text *token_with_logouts(const StoredToken *token, int64_t logouts)
{
    json_auto_t *json = json_loadb(token->stored->data, token->stored->size, 0, NULL);
    json_object_set_new(json, "logouts", json_integer(logouts));
    return json_to_text(json);
}

void stored_token_free(void *token)
{
    caller_unref(((StoredToken *)token)->caller);
    text_unref(((StoredToken *)token)->stored);
    g_free(token);
}

bool token_read_id(const char *shown, char id[TOKEN_ID_CHARS + 1])
{
    if (strlen(shown) != TOKEN_CHARS || !g_str_has_prefix(shown, PREFIX))
        return false;
    g_strlcpy(id, shown + strlen(PREFIX), TOKEN_ID_CHARS + 1);
    return true;
}

bool token_matches(const StoredToken *token, const char *shown)
{
    uint8_t hash[TOKEN_HASH_BYTES];
    hash_token(shown, hash);
    return gnutls_memcmp(hash, token->hash, sizeof hash) == 0;
}
