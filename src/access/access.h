/* This node's table of tokens. They are the variables of a catalog of their own, so they are spread to the nodes,
 * copied to each shard, mirrored and moved as deployments are. A store that has never had that catalog is open. */
#pragma once

#include "access/caller.h"
#include "engine/engine.h"

/* That catalog's namespace. No user's name can have a control character. */
#define TOKENS_SPACE "\x7fpawl.tokens"
#define TOKEN_VARIABLE_PREFIX "token/"
#define LOGIN_LIFE (12 * HOUR)

typedef struct Access Access;

/* An exposed server is one that other machines can reach. It is never open. */
Access *access_new(Engine *engine, bool is_exposed);
/* The engine must be idle. */
void access_free(Access *access);
/* Follows the engine, so call it after each turn. Returns true if a caller that was good may no longer be. */
bool access_refresh(Access *access);

/* Fails if the store has not told this node of its tokens, or not lately. */
bool access_check_known(const Access *access, GError **error);
/* Whether the store has told that it has never had a token. */
bool access_has_no_tokens(const Access *access);
/* Whether it needs none, either. */
bool access_is_open(const Access *access);
/* Whether their record is damaged, so that nobody gets in. */
bool access_is_lost(const Access *access);
/* Fails for the tokens' record, which only a new token may replace. */
bool access_check_discardable(const InstanceId *id, GError **error);

/* A new reference, or NULL with an error. `shown` is NULL if the request has no token. */
Caller *access_identify(const Access *access, const char *shown, GError **error);
/* A login for a browser. `shown` must have been identified since the latest refresh. */
char *access_log_in(const Access *access, const char *shown);
Caller *access_identify_login(const Access *access, const char *login, GError **error);
/* What to store for the caller's token so that its logins end, or NULL: with no error if it is gone. */
Text *access_after_logout(const Access *access, const Caller *caller, GError **error);
/* Whether a caller that was good still is. */
bool access_confirm(const Access *access, const Caller *caller, GError **error);
/* Borrowed until the next refresh, or NULL. It may have expired. */
Caller *access_find(const Access *access, const char *id);
/* A new array of such callers, by id. */
GPtrArray *access_list(const Access *access);
