#include "server/settings.h"

#include "api/input.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/spelling.h"
#include "server/config_file.h"
#include "store/sqlite/sqlite.h"

#define DAY_SECONDS 86400

typedef enum {
    SETTING_TEXT,
    SETTING_PATH,    /* In the file, it is relative to the file's folder. */
    SETTING_STORES,  /* A list of URLs. So is the path in one of SQLite. */
    SETTING_CHOICE,  /* A text from its placeholder, such as "a|b". */
    SETTING_SECONDS, /* An int64_t of milliseconds. */
    SETTING_COUNT,   /* An int64_t from 1. */
    SETTING_SWITCH,
} SettingType;

typedef struct {
    const char *name;
    SettingType type;
    size_t offset;
    const char *placeholder;
    const char *help;
    const char *fallback;
    int64_t most; /* Of seconds, or of a count. */
} Setting;

#define AT(field) offsetof(Settings, field)

static const Setting SETTINGS[] = {
    {"listen", SETTING_TEXT, AT(listen), "HOST:PORT", "Where to serve the API", "127.0.0.1:7295", 0},
    {"store", SETTING_STORES, AT(stores), "URL", "Where to keep all state, once for each shard", "sqlite:pawl.db", 0},
    {"mirror", SETTING_STORES, AT(mirrors), "URL", "A second store to copy everything to, once for each of its shards",
     NULL, 0},
    {"search", SETTING_TEXT, AT(search_text), "URL",
     "An OpenSearch or Elasticsearch to feed, and to have answer searches", NULL, 0},
    {"peer-listen", SETTING_TEXT, AT(peer_listen), "HOST:PORT",
     "Where other nodes reach this one (default a free port on loopback)", NULL, 0},
    {"tls-cert", SETTING_PATH, AT(tls_cert), "FILE", "Serve HTTPS with this certificate and its chain, in PEM", NULL,
     0},
    {"tls-key", SETTING_PATH, AT(tls_key), "FILE", "The private key of that certificate", NULL, 0},
    {"peer-cert", SETTING_PATH, AT(peer_cert), "FILE", "The certificate that this node shows to other nodes", NULL, 0},
    {"peer-key", SETTING_PATH, AT(peer_key), "FILE", "The private key of that certificate", NULL, 0},
    {"peer-ca", SETTING_PATH, AT(peer_ca), "FILE", "The authorities that other nodes' certificates must come from",
     NULL, 0},
    {"peer-cert-optional", SETTING_SWITCH, AT(peer_cert_is_optional), NULL,
     "Still link to nodes that have no certificate", NULL, 0},
    {"request-timeout", SETTING_SECONDS, AT(request_timeout), "SECONDS",
     "How long a client may take for a request's head, and for each 16 KiB of its body", "30", HOUR / SECOND},
    {"idle-timeout", SETTING_SECONDS, AT(idle_timeout), "SECONDS",
     "How long a connection may be idle, or leave an answer unread", "120", HOUR / SECOND},
    {"hold-events", SETTING_SECONDS, AT(event_hold), "SECONDS", "How long an event waits for an instance with its key",
     "86400", 3650L * DAY_SECONDS},
    {"request-memory", SETTING_COUNT, AT(request_memory), "MIB",
     "What requests, waits and buffers may each hold before the server answers 503", "256", 1000000},
    {"threads", SETTING_COUNT, AT(threads), "N",
     "How many threads may step instances at once; by default one for each core, up to 16", NULL, 256},
    {"log-format", SETTING_CHOICE, AT(log_format), "text|json", "How to write the log", "text", 0},
    {"log-level", SETTING_CHOICE, AT(log_level), "error|warning|info|debug", "How much to log", "info", 0},
    {"archive", SETTING_PATH, AT(archive), "DIR", "Where retention rules archive instances", NULL, 0},
    {"keep-all", SETTING_SWITCH, AT(keeps_all), NULL, "Let no retention rule or historyTimeToLive remove anything",
     NULL, 0},
    {"keep-receipts", SETTING_SECONDS, AT(receipt_life), "SECONDS",
     "How long a removed instance's Idempotency-Keys still count", "86400", RECEIPT_LIFE / SECOND},
    {"keep-audit", SETTING_SECONDS, AT(audit_age), "SECONDS", "How long the audit log keeps an entry", "31536000",
     36500L * DAY_SECONDS},
    {"audit-entries", SETTING_COUNT, AT(audit_entries), "N", "How many entries of each sort it keeps for a namespace",
     "100000", INT32_MAX},
};

#define FOR_EACH_SETTING(setting)                                                                                      \
    for (const Setting *(setting) = SETTINGS; (setting) < SETTINGS + G_N_ELEMENTS(SETTINGS); (setting)++)

static bool check_choice(const char *choices, const char *text, const char *label, GError **error)
{
    g_auto(GStrv) words = g_strsplit(choices, "|", -1);
    if (g_strv_contains((const char *const *)words, text))
        return true;
    g_autofree char *last = g_steal_pointer(&words[g_strv_length(words) - 1]);
    g_autofree char *others = g_strjoinv(", ", words);
    return fail(error, PAWL_ERROR_INVALID, "%s must be %s or %s", label, others, last);
}

static bool read_seconds(const char *text, int64_t most, int64_t *span, const char *label, GError **error)
{
    char *end = NULL;
    double seconds = g_ascii_strtod(text, &end);
    if (end == text || *end != '\0' || !(seconds >= 0 && seconds <= (double)most))
        return fail(error, PAWL_ERROR_INVALID, "%s must be from 0 to %" PRId64 " seconds", label, most);
    *span = (int64_t)(seconds * SECOND);
    return true;
}

/* `label` says where the values are from. Of a setting that is no list, the last counts. */
static bool assign(Settings *settings, const Setting *setting, char *const *values, const char *label, GError **error)
{
    void *field = (char *)settings + setting->offset;
    const char *text = values[g_strv_length((char **)values) - 1];
    switch (setting->type) {
    case SETTING_STORES:
        settings->has_stores_from_file &= setting->offset != AT(stores);
        g_strfreev(*(char ***)field);
        *(char ***)field = g_strdupv((char **)values);
        return true;
    case SETTING_SECONDS:
        return read_seconds(text, setting->most, field, label, error);
    case SETTING_COUNT:
        return g_ascii_string_to_signed(text, 10, 1, setting->most, field, NULL) ||
               fail(error, PAWL_ERROR_INVALID, "%s must be a whole number from 1 to %" PRId64, label, setting->most);
    case SETTING_SWITCH:
        *(bool *)field = g_str_equal(text, "true");
        return check_choice("true|false", text, label, error);
    default:
        g_free(*(char **)field);
        *(char **)field = g_strdup(text);
        return setting->type != SETTING_CHOICE || check_choice(setting->placeholder, text, label, error);
    }
}

void settings_init(Settings *settings)
{
    *settings = (Settings){0};
    FOR_EACH_SETTING (setting) {
        if (setting->fallback != NULL)
            assign(settings, setting, (char *[]){(char *)setting->fallback, NULL}, setting->name, NULL);
    }
}

static const Setting *find_key(const char *key, const char *place, GError **error)
{
    const char *names[G_N_ELEMENTS(SETTINGS) + 1] = {0};
    FOR_EACH_SETTING (setting) {
        if (g_str_equal(setting->name, key))
            return setting;
        names[setting - SETTINGS] = setting->name;
    }
    const char *nearest = nearest_name((Fragment){key, strlen(key)}, names);
    g_autofree char *advice =
        nearest != NULL ? g_strdup_printf("Did you mean \"%s\"?", nearest) : g_strdup("`pawl serve --help` lists them");
    g_autofree char *excerpt = input_excerpt(key, strlen(key));
    fail(error, PAWL_ERROR_INVALID, "%s: there is no setting \"%s\". %s", place, excerpt, advice);
    return NULL;
}

/* So that every command which reads the file means the same store, whatever its working directory. */
static void anchor_path(const Setting *setting, const char *config, char **value)
{
    const char *scheme = setting->type == SETTING_STORES ? SQLITE_SCHEME : "";
    if ((setting->type != SETTING_PATH && setting->type != SETTING_STORES) || !g_str_has_prefix(*value, scheme))
        return;
    g_autofree char *before = *value;
    const char *path = before + strlen(scheme);
    g_autofree char *folder = g_path_get_dirname(config);
    *value =
        *path == '\0' || g_path_is_absolute(path) ? g_strdup(before) : g_strconcat(scheme, folder, "/", path, NULL);
}

static bool take_key(void *data, const char *key, char **values, const char *place, GError **error)
{
    Settings *settings = data;
    const Setting *setting = find_key(key, place, error);
    if (setting == NULL)
        return false;
    g_autofree char *label = g_strdup_printf("%s: %s", place, key);
    if (values[0] == NULL || (values[1] != NULL && setting->type != SETTING_STORES))
        return fail(error, PAWL_ERROR_INVALID, "%s needs %s", label,
                    values[0] == NULL ? "a value" : "one value, not a list");
    for (char **value = values; *value != NULL; value++)
        anchor_path(setting, settings->config, value);
    bool is_good = assign(settings, setting, values, label, error);
    settings->has_stores_from_file |= setting->offset == AT(stores);
    return is_good;
}

/* An empty variable counts as none. */
static const char *read_variable(const char *name)
{
    const char *value = g_getenv(name);
    return value != NULL && *value != '\0' ? value : NULL;
}

static bool take_variable(Settings *settings, const Setting *setting, GError **error)
{
    g_autofree char *upper = g_ascii_strup(setting->name, -1);
    g_autofree char *name = g_strconcat("PAWL_", g_strdelimit(upper, "-", '_'), NULL);
    const char *value = read_variable(name);
    if (value == NULL)
        return true;
    /* Cassandra's URLs have commas, and a path may have spaces. */
    g_auto(GStrv) values = setting->type == SETTING_STORES
                               ? g_regex_split_simple("(?<=\\S)\\s+(?=[a-z]+://)", value, G_REGEX_RAW, 0)
                               : g_strdupv((char *[]){(char *)value, NULL});
    return assign(settings, setting, values, name, error);
}

static bool take_file_and_environment(Settings *settings, const char *config, GError **error)
{
    settings->config = g_strdup(config != NULL ? config : read_variable("PAWL_CONFIG"));
    if (settings->config != NULL && !config_file_read(settings->config, take_key, settings, error))
        return false;
    FOR_EACH_SETTING (setting) {
        if (!take_variable(settings, setting, error))
            return false;
    }
    return true;
}

static bool check_connections(const Settings *settings, GError **error)
{
    int peer_files = (settings->peer_cert != NULL) + (settings->peer_key != NULL) + (settings->peer_ca != NULL);
    if ((settings->tls_cert == NULL) != (settings->tls_key == NULL))
        return fail(error, PAWL_ERROR_INVALID, "--tls-cert and --tls-key go together");
    if (peer_files != 3 && (peer_files != 0 || settings->peer_cert_is_optional))
        return fail(error, PAWL_ERROR_INVALID, "certificates between nodes need --peer-cert, --peer-key and --peer-ca");
    return MIN(settings->request_timeout, settings->idle_timeout) >= SECOND ||
           fail(error, PAWL_ERROR_INVALID, "--request-timeout and --idle-timeout must be at least 1 second");
}

static bool finish(Settings *settings, GError **error)
{
    LogLevel level = 0;
    while (!g_str_equal(settings->log_level, LOG_LEVEL_NAMES[level]))
        level++;
    log_configure(level, g_str_equal(settings->log_format, "json"));
    if (settings->search_text != NULL)
        settings->search = search_url_parse(settings->search_text, error);
    return settings->search_text == NULL || settings->search != NULL;
}

typedef struct {
    char *config;
    struct {
        char **values;
        gboolean is_on;
    } of[G_N_ELEMENTS(SETTINGS)];
} Flags;

static void flags_clear(Flags *flags)
{
    g_free(flags->config);
    for (size_t i = 0; i < G_N_ELEMENTS(flags->of); i++)
        g_strfreev(flags->of[i].values);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Flags, flags_clear)

GOptionEntry *settings_options(void)
{
    GOptionEntry *entries = g_new0(GOptionEntry, G_N_ELEMENTS(SETTINGS) + 2);
    entries[0] =
        (GOptionEntry){"config", 0, 0, G_OPTION_ARG_FILENAME, NULL, "A YAML file with any of these settings", "FILE"};
    FOR_EACH_SETTING (setting) {
        g_autofree char *help = setting->fallback == NULL
                                    ? g_strdup(setting->help)
                                    : g_strdup_printf("%s (default %s)", setting->help, setting->fallback);
        entries[setting - SETTINGS + 1] =
            (GOptionEntry){.long_name = setting->name,
                           .arg = setting->type == SETTING_SWITCH ? G_OPTION_ARG_NONE : G_OPTION_ARG_FILENAME_ARRAY,
                           .description = g_intern_string(help),
                           .arg_description = setting->placeholder};
    }
    return entries;
}

static bool parse_flags(Flags *flags, int argc, char **argv, GError **error)
{
    g_autofree GOptionEntry *entries = settings_options();
    entries[0].arg_data = &flags->config;
    for (size_t i = 0; i < G_N_ELEMENTS(SETTINGS); i++)
        entries[i + 1].arg_data =
            SETTINGS[i].type == SETTING_SWITCH ? (void *)&flags->of[i].is_on : (void *)&flags->of[i].values;
    g_set_prgname("pawl serve");
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, "Run the server. SIGTERM or Ctrl-C stops it.");
    g_option_context_set_description(context,
                                     "Each option is also a variable, such as PAWL_LOG_LEVEL. Options win over "
                                     "variables, and variables over the file.");
    g_option_context_add_main_entries(context, entries, NULL);
    return g_option_context_parse(context, &argc, &argv, error) &&
           (argc == 1 || fail(error, PAWL_ERROR_INVALID, "serve takes only options, and was given \"%s\"", argv[1]));
}

bool settings_read_for_server(Settings *settings, int argc, char **argv, GError **error)
{
    g_auto(Flags) flags = {0};
    if (!parse_flags(&flags, argc, argv, error) || !take_file_and_environment(settings, flags.config, error))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(SETTINGS); i++) {
        char *const *values = flags.of[i].is_on ? (char *[]){"true", NULL} : flags.of[i].values;
        g_autofree char *label = g_strconcat("--", SETTINGS[i].name, NULL);
        if (values != NULL && !assign(settings, &SETTINGS[i], values, label, error))
            return false;
    }
    return finish(settings, error) && check_connections(settings, error);
}

bool settings_read_for_stores(Settings *settings, const char *config, char *const *stores, GError **error)
{
    return take_file_and_environment(settings, config, error) &&
           (stores == NULL || assign(settings, find_key("store", NULL, NULL), stores, "--store", error)) &&
           finish(settings, error);
}

void settings_clear(Settings *settings)
{
    FOR_EACH_SETTING (setting) {
        void *field = (char *)settings + setting->offset;
        if (setting->type == SETTING_STORES)
            g_strfreev(*(char ***)field);
        else if (setting->type == SETTING_TEXT || setting->type == SETTING_PATH || setting->type == SETTING_CHOICE)
            g_free(*(char **)field);
    }
    g_free(settings->config);
    g_clear_pointer(&settings->search, search_url_free);
}
