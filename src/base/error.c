#include "base/error.h"

static const struct {
    unsigned status;
    const char *name;
} CODES[] = {
    [PAWL_ERROR_INVALID] = {400, "invalid"},
    [PAWL_ERROR_UNAUTHORIZED] = {401, "unauthorized"},
    [PAWL_ERROR_FORBIDDEN] = {403, "forbidden"},
    [PAWL_ERROR_NOT_FOUND] = {404, "not-found"},
    [PAWL_ERROR_METHOD] = {405, "method-not-allowed"},
    [PAWL_ERROR_KEY_IN_USE] = {409, "key-in-use"},
    [PAWL_ERROR_FINISHED] = {409, "finished"},
    [PAWL_ERROR_NO_INCIDENT] = {409, "no-incident"},
    [PAWL_ERROR_WRONG_STEP] = {409, "wrong-step"},
    [PAWL_ERROR_WORKFLOW_PAUSED] = {409, "workflow-paused"},
    [PAWL_ERROR_STALE_ATTEMPT] = {409, "stale-attempt"},
    [PAWL_ERROR_STALE_DECISION] = {409, "stale-decision"},
    [PAWL_ERROR_TOO_LARGE] = {413, "too-large"},
    [PAWL_ERROR_IDEMPOTENCY] = {422, "idempotency-mismatch"},
    [PAWL_ERROR_INBOX_FULL] = {429, "inbox-full"},
    [PAWL_ERROR_DAMAGED] = {500, "damaged"},
    [PAWL_ERROR_STORAGE] = {503, "storage"},
    [PAWL_ERROR_BUSY] = {503, "busy"},
    [PAWL_ERROR_BAD_MODEL] = {400, "bad-model"},
    [PAWL_ERROR_PROCESS] = {422, "process-failed"},
    [PAWL_ERROR_SUSPENDED] = {409, "paused"},
    [PAWL_ERROR_NOT_HOLDER] = {409, "not-holder"},
    [PAWL_ERROR_IN_USE] = {409, "in-use"},
    [PAWL_ERROR_STUCK] = {409, "stuck"},
    [PAWL_ERROR_NOT_BEGUN] = {409, "not-begun"},
    [PAWL_ERROR_UNKNOWN_NAME] = {404, "unknown-name"},
    [PAWL_ERROR_REFUSED] = {422, "refused"},
    [PAWL_ERROR_CODE] = {422, "code-failed"},
    [PAWL_ERROR_NO_AGENT] = {504, "no-agent"},
    [PAWL_ERROR_TIMEOUT] = {504, "timeout"},
};

GQuark pawl_error_quark(void)
{
    return g_quark_from_static_string("pawl-error");
}

bool fail(GError **error, PawlError code, const char *format, ...)
{
    if (error == NULL)
        return false;
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(PAWL_ERROR, (int)code, format, arguments));
    va_end(arguments);
    return false;
}

unsigned error_status(const GError *error)
{
    return CODES[error->code].status;
}

const char *error_name(const GError *error)
{
    return CODES[error->code].name;
}

void error_hide_passwords(GError *error)
{
    g_autoptr(GRegex) secret =
        g_regex_new("\\A(?>.*?://[^:]*:)\\K.*(?=@)|password=\\K[^\"]*", G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    g_autofree char *before = error->message;
    error->message = g_regex_replace_literal(secret, before, -1, 0, "***", 0, NULL);
}

bool error_is_passing(const GError *error)
{
    return error->code == PAWL_ERROR_STORAGE || error->code == PAWL_ERROR_BUSY;
}
