#include "api/disclosure.h"

#include "base/error.h"
#include "base/secrets.h"

char *disclose_error(const Caller *caller, const GError *error)
{
    if (error->code == PAWL_ERROR_STORAGE && caller != NULL && !caller_sees(caller, NULL))
        return g_strdup(
            "the store is not available, and a change may or may not have applied. The server's log has the cause");
    g_autofree char *hidden = secrets_hide(error->message);
    return g_utf8_make_valid(hidden, -1);
}
