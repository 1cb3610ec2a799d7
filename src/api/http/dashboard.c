#include "api/http/dashboard.h"

#define PAGE "/"
#define INSTANCE_VIEW "/instances/"
/* The names of these files change with their content. */
#define HASHED_FILES "/assets/"

/* Only the binary's own files may run, no text may become markup, and no other site may frame the page. */
#define POLICY                                                                                                         \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "   \
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

/* dashboard/src/shell/App.tsx has a page for each. */
static const char *const VIEWS[] = {"/workflows", "/errors",      "/instances", "/agents", "/events",
                                    "/tasks",     "/deployments", "/cluster",   "/alerts", "/queues",
                                    "/schedules", "/tokens",      "/audit",     NULL};

static bool is_view(const char *path)
{
    if (!g_str_has_prefix(path, INSTANCE_VIEW))
        return g_strv_contains(VIEWS, path);
    const char *id = path + strlen(INSTANCE_VIEW);
    return *id != '\0' && strchr(id, '/') == NULL;
}

const Asset *dashboard_find(const char *path)
{
    return asset_find(is_view(path) ? PAGE : path);
}

void dashboard_respond(Exchange *exchange, const Asset *asset)
{
    respond_bytes(exchange, asset->type, asset->bytes, asset->size, MHD_RESPMEM_PERSISTENT);
    MHD_add_response_header(exchange->response, MHD_HTTP_HEADER_CONTENT_SECURITY_POLICY, POLICY);
    MHD_add_response_header(exchange->response, "Referrer-Policy", "same-origin");
    MHD_add_response_header(exchange->response, MHD_HTTP_HEADER_CACHE_CONTROL,
                            g_str_has_prefix(asset->path, HASHED_FILES) ? "max-age=31536000, immutable" : "no-store");
}
