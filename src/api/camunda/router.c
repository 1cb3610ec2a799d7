/* Finds the handler of a request under /engine-rest, and reads its path and body for it. */
#include "api/camunda/rest.h"
#include "base/version.h"

#define ENGINE_PATH "/engine/default"
/* The release whose API this is. Camunda Modeler compares it with the one that a model was made for. */
#define CAMUNDA_VERSION "7.24.0"

static void get_version(Rest *rest)
{
    rest_answer(rest, g_string_new("{\"version\":\"" CAMUNDA_VERSION "\",\"pawlVersion\":\"" PAWL_VERSION "\"}"));
}

static void get_engines(Rest *rest)
{
    rest_answer(rest, g_string_new("[{\"name\":\"default\"}]"));
}

static const RestRoute OWN_ROUTES[] = {
    {"GET", "/version", get_version, 0, false, NEED_TOKEN},
    {"GET", "/engine", get_engines, 0, false, NEED_TOKEN},
    {0},
};

static const RestRoute *const TABLES[] = {OWN_ROUTES,           CATALOG_ROUTES,   QUERY_ROUTES, COMMAND_ROUTES,
                                          EXTERNAL_TASK_ROUTES, MIGRATION_ROUTES, BATCH_ROUTES};

static int rank(char c)
{
    return c == '*' ? G_MAXINT : c;
}

static int compare_routes(const void *a, const void *b)
{
    const char *first = (*(const RestRoute *const *)a)->path;
    const char *second = (*(const RestRoute *const *)b)->path;
    for (; *first != '\0' && *first == *second; first++)
        second++;
    return rank(*first) - rank(*second);
}

static guint hash_first_segment(const void *path)
{
    guint hash = 0;
    for (const char *at = (const char *)path + 1; *at != '\0' && *at != '/'; at++)
        hash = hash * 33 + (guchar)*at;
    return hash;
}

static gboolean have_same_first_segment(const void *a, const void *b)
{
    size_t size = strcspn((const char *)a + 1, "/");
    return size == strcspn((const char *)b + 1, "/") && memcmp(a, b, size + 1) == 0;
}

/* The routes that begin as `path` does, in the order to try them, or NULL. */
static const GPtrArray *routes_near(const char *path)
{
    static GHashTable *index;
    if (index == NULL) {
        g_autoptr(GPtrArray) all = g_ptr_array_new();
        for (size_t i = 0; i < G_N_ELEMENTS(TABLES); i++)
            for (const RestRoute *route = TABLES[i]; route->path != NULL; route++)
                g_ptr_array_add(all, (void *)route);
        g_ptr_array_sort(all, compare_routes);
        index = g_hash_table_new(hash_first_segment, have_same_first_segment);
        for (guint i = 0; i < all->len; i++) {
            const RestRoute *route = all->pdata[i];
            if (!g_hash_table_contains(index, route->path))
                g_hash_table_insert(index, (char *)route->path, g_ptr_array_new());
            g_ptr_array_add(g_hash_table_lookup(index, route->path), (void *)route);
        }
    }
    return *path == '/' ? g_hash_table_lookup(index, path) : NULL;
}

/* Notes where the open segments begin. A slash at the end of the path makes no difference. */
static bool path_fits(const char *pattern, const char *path, const char *open[SEGMENTS_MAX + 1])
{
    for (; *pattern != '\0'; pattern++) {
        size_t size = *pattern == '*' ? strcspn(path, "/") : *pattern == *path;
        if (size == 0)
            return false;
        if (*pattern == '*')
            *open++ = path;
        path += size;
    }
    *open = NULL;
    return *path == '\0' || strcmp(path, "/") == 0;
}

static void read_segments(Rest *rest, const char *const *open)
{
    for (size_t i = 0; open[i] != NULL && *rest->error == NULL; i++) {
        rest->segments[i] = g_uri_unescape_segment(open[i], open[i] + strcspn(open[i], "/"), NULL);
        if (rest->segments[i] == NULL || !g_utf8_validate(rest->segments[i], -1, NULL))
            fail(rest->error, PAWL_ERROR_INVALID, "the path must be UTF-8 text with no NUL, and a %% must be %%25");
    }
}

static void read_body(Rest *rest)
{
    const GString *upload = rest->exchange->upload;
    Fragment json = fragment_trim(body_without_mark(upload->str, upload->len));
    if (fragment_is_null(json)) {
        rest->json = (Fragment){"{}", 2};
        rest->body = json_object();
        return;
    }
    rest->json = json;
    /* Priorities have 64 bits, so integers stay exact unless one of them is larger still. */
    if (memchr(json.text, '\0', json.size) == NULL)
        rest->body = json_loadb(json.text, json.size, JSON_ALLOW_NUL, NULL);
    if (rest->body == NULL)
        rest->body = input_json("the body", json.text, json.size, rest->error);
    if (rest->body != NULL && !json_is_object(rest->body))
        fail(rest->error, PAWL_ERROR_INVALID, "the body must be a JSON object");
}

static void follow(Rest *rest, const RestRoute *route)
{
    const char *open[SEGMENTS_MAX + 1] = {0};
    path_fits(route->path, rest->path, open);
    rest->variant = route->variant;
    read_segments(rest, open);
    if (*rest->error == NULL && !route->takes_files)
        read_body(rest);
    if (*rest->error == NULL && engine_check_catalogs(rest->exchange->engine, rest->error)) {
        rest->catalog = catalog_ref(engine_catalog(rest->exchange->engine, rest->exchange->space));
        route->handle(rest);
    }
    json_decref(g_steal_pointer(&rest->body));
    rest->json = (Fragment){0};
}

static void refuse(Rest *rest, const char *path)
{
    const GPtrArray *routes = routes_near(path);
    const char *open[SEGMENTS_MAX + 1];
    g_autoptr(GString) allowed = g_string_new(NULL);
    for (guint i = 0; routes != NULL && i < routes->len; i++) {
        const RestRoute *route = routes->pdata[i];
        if (path_fits(route->path, path, open) && strstr(allowed->str, route->method) == NULL)
            g_string_append_printf(allowed, "%s%s", allowed->len > 0 ? ", " : "", route->method);
    }
    g_autofree char *excerpt = input_excerpt(rest->exchange->raw_path, strlen(rest->exchange->raw_path));
    if (allowed->len == 0) {
        fail(rest->error, PAWL_ERROR_NOT_FOUND, "there is nothing at %s, or Pawl does not serve it", excerpt);
        rest_refuse(rest, 0, "NotFoundException", *rest->error);
        return;
    }
    fail(rest->error, PAWL_ERROR_METHOD, "%s takes only %s", excerpt, allowed->str);
    rest_refuse(rest, 0, NULL, *rest->error);
    MHD_add_response_header(rest->exchange->response, MHD_HTTP_HEADER_ALLOW, allowed->str);
}

/* The rest of `path`, or NULL if it is not under `folder`. */
static const char *path_under(const char *path, const char *folder)
{
    size_t size = strlen(folder);
    return strncmp(path, folder, size) == 0 && (path[size] == '/' || path[size] == '\0') ? path + size : NULL;
}

bool rest_find(Exchange *exchange)
{
    const char *path = path_under(exchange->raw_path, REST_ROOT);
    if (path == NULL)
        return false;
    const char *inner = path_under(path, ENGINE_PATH);
    Rest *rest = exchange->rest = g_new(Rest, 1);
    *rest = (Rest){.exchange = exchange, .path = inner != NULL ? inner : path, .error = &exchange->error};
    const GPtrArray *routes = routes_near(rest->path);
    const char *open[SEGMENTS_MAX + 1];
    for (guint i = 0; routes != NULL && i < routes->len && rest->route == NULL; i++) {
        const RestRoute *route = routes->pdata[i];
        if (exchange_is_method(exchange, route->method) && path_fits(route->path, rest->path, open))
            rest->route = route;
    }
    exchange->pattern = rest->route != NULL ? rest->route->path : NULL;
    exchange->need = rest->route != NULL ? rest->route->need : NEED_TOKEN;
    return true;
}

bool rest_handle(Exchange *exchange)
{
    Rest *rest = exchange->rest;
    if (rest == NULL)
        return false;
    if (exchange->error == NULL && rest->route != NULL)
        follow(rest, rest->route);
    else if (exchange->error == NULL)
        refuse(rest, rest->path);
    if (exchange->error != NULL && exchange->response == NULL)
        rest_refuse(rest, 0, NULL, exchange->error);
    return true;
}

void rest_free(Rest *rest)
{
    for (size_t i = 0; i < SEGMENTS_MAX; i++)
        g_free(rest->segments[i]);
    g_clear_pointer(&rest->catalog, catalog_unref);
    g_free(rest);
}
