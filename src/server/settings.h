/* The server's settings. Each comes from a flag, or else a variable, or else the configuration file. */
#pragma once

#include "search/opensearch/url.h"

#include <stdbool.h>

/* A text or a list that has no default is NULL until it is given. */
typedef struct {
    char *config; /* The file that was read. */
    char *listen;
    char *tls_cert;
    char *tls_key;
    int64_t request_timeout;
    int64_t idle_timeout;
    char *peer_listen;
    char *peer_cert;
    char *peer_key;
    char *peer_ca;
    bool peer_cert_is_optional;
    char **stores;
    bool has_stores_from_file;
    char **mirrors;
    char *search_text;
    SearchUrl *search;
    char *log_format;
    char *log_level;
    char *archive;
    bool keeps_all;
    int64_t event_hold;
    int64_t receipt_life;
    int64_t request_memory; /* In MiB. */
    int64_t threads;        /* 0 until it is given. */
    int64_t audit_age;
    int64_t audit_entries;
} Settings;

/* The options of `pawl serve`, up to one with no name. Free the array alone. */
GOptionEntry *settings_options(void);

/* The defaults alone. */
void settings_init(Settings *settings);
/* These take settings from settings_init, and configure the log too. With --help the first prints the help and exits.
 */
bool settings_read_for_server(Settings *settings, int argc, char **argv, GError **error);
/* For a command that opens the stores itself, with its --config and --store. Either may be NULL. */
bool settings_read_for_stores(Settings *settings, const char *config, char *const *stores, GError **error);
void settings_clear(Settings *settings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Settings, settings_clear)
