/* A browser's login: a token and a time limit, encrypted under a key that comes from the stored token. So every node
 * can read it with no state of its own, the login alone does not give the token away, and the store alone makes none.
 */
#pragma once

#include "access/token.h"

char *login_seal(const StoredToken *token, const char *shown, int64_t until);
/* False if `login` has not the shape of one. */
bool login_read_id(const char *login, char id[TOKEN_ID_CHARS + 1]);
/* The token that was shown, or NULL if the login is forged or has ended. */
char *login_open(const StoredToken *token, const char *login, int64_t now);
