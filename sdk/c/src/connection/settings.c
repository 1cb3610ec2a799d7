#include "connection/settings.h"

#include "connection/fields.h"
#include "errors.h"

#include <errno.h>
#include <unistd.h>

static GMutex ca_lock;
static char *ca_file;

void pawl_set_ca_file(const char *path)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&ca_lock);
    g_free(ca_file);
    ca_file = g_strdup(path);
}

static const char *choose(const char *given, const char *variable, const char *otherwise)
{
    if (given == NULL || *given == '\0')
        given = g_getenv(variable);
    return given == NULL || *given == '\0' ? otherwise : given;
}

static bool tidy_url(char *url, pawl_error **error)
{
    for (size_t size = strlen(g_strstrip(url)); size > 0 && url[size - 1] == '/';)
        url[--size] = '\0';
    if (strchr(url, '@') != NULL)
        return invalid(error, "The server's address (PAWL_URL) must have no login. Use PAWL_TOKEN");
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
    bool is_valid = uri != NULL && (g_str_has_prefix(url, "http://") || g_str_has_prefix(url, "https://")) &&
                    *g_uri_get_host(uri) != '\0' && strpbrk(url, "?# ") == NULL;
    return is_valid ||
           invalid(error, "The server's address (PAWL_URL) must be like http://127.0.0.1:7295, not \"%s\"", url);
}

static bool read_timeout(Settings *settings, double seconds, pawl_error **error)
{
    const char *text = seconds != 0 ? NULL : choose(NULL, "PAWL_TIMEOUT", NULL);
    char *rest = NULL;
    if (text != NULL)
        seconds = g_ascii_strtod(text, &rest);
    if (rest != NULL && *rest != '\0')
        return invalid(error, "The timeout (PAWL_TIMEOUT) must be a number of seconds");
    settings->timeout = text == NULL && seconds == 0 ? -1 : milliseconds(seconds);
    return check_seconds(seconds, "The timeout (PAWL_TIMEOUT)", error);
}

static char *find_authorities(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&ca_lock);
    const char *path = choose(ca_file, "PAWL_CA_FILE", choose(NULL, "SSL_CERT_FILE", NULL));
    return path == NULL ? NULL : g_canonicalize_filename(path, NULL);
}

static bool check_authorities(const Settings *settings, const char *url, pawl_error **error)
{
    return settings->authorities == NULL || !g_str_has_prefix(url, "https:") ||
           access(settings->authorities, R_OK) == 0 ||
           invalid(error, "Cannot use %s (PAWL_CA_FILE): %s", settings->authorities, g_strerror(errno));
}

bool settings_init(Settings *settings, const pawl_settings *given, pawl_error **error)
{
    *settings = (Settings){
        .urls = g_strsplit(choose(given->url, "PAWL_URL", "http://127.0.0.1:7295"), ",", -1),
        .namespace_name = g_strdup(choose(given->namespace_name, "PAWL_NAMESPACE", "default")),
        .token = g_strdup(choose(given->token, "PAWL_TOKEN", choose(NULL, "ZENATON_API_TOKEN", NULL))),
        .authorities = find_authorities(),
    };
    settings->follows_token = settings->token != NULL && choose(given->namespace_name, "PAWL_NAMESPACE", NULL) == NULL;
    bool is_valid = check_name(settings->namespace_name, "The namespace (PAWL_NAMESPACE)", error) &&
                    read_timeout(settings, given->timeout, error);
    if (is_valid && settings->token != NULL && strpbrk(g_strstrip(settings->token), "\r\n") != NULL)
        is_valid = invalid(error, "The token (PAWL_TOKEN) must be one line");
    for (char **url = settings->urls; is_valid && *url != NULL; url++, settings->url_count++)
        is_valid = tidy_url(*url, error) && check_authorities(settings, *url, error);
    if (!is_valid)
        settings_clear(settings);
    return is_valid;
}

void settings_clear(Settings *settings)
{
    g_strfreev(settings->urls);
    g_free(settings->namespace_name);
    g_free(settings->token);
    g_free(settings->authorities);
}
