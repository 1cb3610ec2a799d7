/* pawl backup, restore, check and discard. */
#include "access/access.h"
#include "backup/check.h"
#include "backup/restore.h"
#include "cli/client/served_source.h"
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/output/terminal.h"
#include "engine/damage/damage.h"
#include "server/settings.h"
#include "store/sqlite/sqlite.h"

#define PROGRESS_EVERY (5 * G_TIME_SPAN_SECOND)

#define STORE_OPTION "store", CLI_TEXTS, "URL", "The store itself, with no server running. Once for each shard", NULL
#define CONFIG_OPTION "config", CLI_TEXT, "FILE", "The same for the stores of a server's configuration file", NULL

static bool names_stores(const Invocation *invocation)
{
    return invocation_values(invocation, "store") != NULL || invocation_value(invocation, "config") != NULL;
}

static char **read_stores(const Invocation *invocation, GError **error)
{
    g_auto(Settings) settings;
    settings_init(&settings);
    return settings_read_for_stores(&settings, invocation_value(invocation, "config"),
                                    invocation_values(invocation, "store"), error)
               ? g_strdupv(settings.stores)
               : NULL;
}

static void tell_progress(int64_t records)
{
    static int64_t due;
    int64_t now = g_get_monotonic_time();
    if (due != 0 && now >= due)
        terminal_note("%" PRId64 " records so far", records);
    if (now >= due)
        due = now + PROGRESS_EVERY;
}

typedef bool (*SourceUser)(const Invocation *invocation, Source *source, GError **error);

static bool use_stores(const Invocation *invocation, char *const *urls, bool writes, SourceUser use, GError **error)
{
    g_autoptr(Held) held = urls == NULL ? NULL : held_open_whole(urls, writes, error);
    if (held == NULL)
        return false;
    held->source.tell_progress = tell_progress;
    return use(invocation, &held->source, error);
}

static bool use_source(const Invocation *invocation, SourceUser use, GError **error)
{
    if (names_stores(invocation)) {
        g_auto(GStrv) urls = read_stores(invocation, error);
        return use_stores(invocation, urls, false, use, error);
    }
    ServedSource served = served_source(invocation->remote);
    served.source.tell_progress = tell_progress;
    return use(invocation, &served.source, error);
}

static void add_number(GString *body, const char *name, int64_t number)
{
    g_autofree char *text = g_strdup_printf("%" PRId64, number);
    body_add_json(body, name, text);
}

static bool tell_copied(const Invocation *invocation, const Copied *copied, const char *how, GError **error)
{
    g_autoptr(GString) result = g_string_new("{}");
    body_add_text(result, "path", invocation->argument);
    add_number(result, "records", copied->records);
    add_number(result, "pauseMs", copied->hold);
    if (invocation_value(invocation, "json") != NULL)
        terminal_print_json(body_fragment(result));
    else
        terminal_print("%" PRId64 " record%s %s %s", copied->records, plural_s(copied->records), how,
                       invocation->argument);
    return copied->unreadable == 0 ||
           command_failure(error, "the copy lacks %" PRId64 " that cannot be read at all. `pawl check` lists them",
                           copied->unreadable);
}

static bool back_up(const Invocation *invocation, Source *source, GError **error)
{
    Copied copied;
    return copy_to_file(source, invocation->argument, &copied, error) &&
           tell_copied(invocation, &copied, "backed up to", error);
}

static bool run_backup(const Invocation *invocation, GError **error)
{
    return invocation->argument[0] != '\0' ? use_source(invocation, back_up, error)
                                           : usage_failure(error, "PATH is empty");
}

const CliCommand CLI_BACKUP = {
    .name = "backup",
    .argument = "PATH",
    .summary = "Copy everything into a new SQLite file, while the server runs",
    .options = (const CliOption[]){{STORE_OPTION}, {CONFIG_OPTION}, {0}},
    .run = run_backup,
};

static void print_damage(const Findings *findings)
{
    const GArray *named = findings->named[FINDING_DAMAGE];
    for (guint i = 0; i < array_size(named); i++) {
        const Finding *finding = &g_array_index(named, Finding, i);
        terminal_print("damaged  %s%s%s", finding->id != NULL ? finding->id->data : "", finding->id != NULL ? ": " : "",
                       finding->message->data);
    }
    if (findings->counts[FINDING_DAMAGE] > array_size(named))
        terminal_print("damaged  and %" PRId64 " more", findings->counts[FINDING_DAMAGE] - array_size(named));
}

static void print_findings_json(const Findings *findings)
{
    const GArray *named = findings->named[FINDING_DAMAGE];
    g_autoptr(GString) items = g_string_new("[]");
    for (guint i = 0; i < array_size(named); i++) {
        g_autoptr(GString) item = g_string_new("{}");
        body_add_text(item, "instance", text_string(g_array_index(named, Finding, i).id));
        body_add_text(item, "message", g_array_index(named, Finding, i).message->data);
        array_add(items, body_fragment(item));
    }
    g_autoptr(GString) damaged = g_string_new("{}");
    add_number(damaged, "count", findings->counts[FINDING_DAMAGE]);
    body_add_json(damaged, "items", items->str);
    g_autoptr(GString) result = g_string_new("{}");
    add_number(result, "records", findings->records);
    add_number(result, "indexEntries", findings->hints);
    body_add_json(result, "damaged", damaged->str);
    terminal_print_json(body_fragment(result));
}

static bool check(const Invocation *invocation, Source *source, GError **error)
{
    g_auto(Findings) findings = {0};
    if (!check_source(source, &findings, error))
        return false;
    int64_t count = findings.counts[FINDING_DAMAGE];
    if (invocation->json)
        print_findings_json(&findings);
    else if (count > 0)
        print_damage(&findings);
    else
        terminal_print("The store is sound: %" PRId64 " record%s and %" PRId64 " index entr%s", findings.records,
                       plural_s(findings.records), findings.hints, findings.hints == 1 ? "y" : "ies");
    return count == 0 || command_failure(error, "the store is damaged in %" PRId64 " place%s", count, plural_s(count));
}

static bool run_check(const Invocation *invocation, GError **error)
{
    return use_source(invocation, check, error);
}

const CliCommand CLI_CHECK = {
    .name = "check",
    .summary = "Look for damage in the store, and change nothing",
    .options = (const CliOption[]){{STORE_OPTION}, {CONFIG_OPTION}, {0}},
    .run = run_check,
};

static bool check_backup(const Invocation *invocation, Source *backup, GError **error)
{
    g_auto(Findings) findings = {0};
    if (!check_source(backup, &findings, error))
        return false;
    print_damage(&findings);
    return findings.counts[FINDING_DAMAGE] == 0 ||
           command_failure(error, "%s is damaged, so nothing was restored. --with-damage restores it as it is",
                           invocation->argument);
}

static bool restore(const Invocation *invocation, Source *backup, GError **error)
{
    g_auto(GStrv) urls = read_stores(invocation, error);
    Copied copied;
    return urls != NULL &&
           (invocation_value(invocation, "with-damage") != NULL || check_backup(invocation, backup, error)) &&
           restore_into(backup, urls, &copied, error) && tell_copied(invocation, &copied, "restored from", error);
}

static bool run_restore(const Invocation *invocation, GError **error)
{
    if (!names_stores(invocation))
        return usage_failure(error, "give the empty store to fill as --store, or with --config");
    g_autofree char *url = g_strconcat(SQLITE_SCHEME, invocation->argument, NULL);
    return use_stores(invocation, (char *[]){url, NULL}, false, restore, error);
}

const CliCommand CLI_RESTORE = {
    .name = "restore",
    .argument = "PATH",
    .summary = "Fill an empty store of any kind from a backup",
    .options =
        (const CliOption[]){
            {STORE_OPTION},
            {CONFIG_OPTION},
            {"with-damage", CLI_FLAG, NULL, "Do not check the backup first", NULL},
            {"json", CLI_FLAG, NULL, "Print JSON", NULL},
            {0},
        },
    .run = run_restore,
    .calls_no_server = true,
};

static bool discard_in_view(void *id, Store *view, GError **error)
{
    atomic_bool is_stopping = false;
    return access_check_discardable(id, error) && damage_discard(view, id, &is_stopping, error);
}

static bool discard_in_store(const Invocation *invocation, Source *source, GError **error)
{
    InstanceId id;
    return id_parse(invocation->argument, strlen(invocation->argument), &id)
               ? source_read(source, discard_in_view, &id, error)
               : usage_failure(error, "\"%s\" is not an id", invocation->argument);
}

static bool discard_in_server(const Invocation *invocation, GError **error)
{
    g_autoptr(GString) body = g_string_new("{}");
    body_add_text(body, "id", invocation->argument);
    remote_be_patient(invocation->remote);
    return remote_post(invocation->remote, "/v1/store/discard", body->str, &(Fragment){0}, error);
}

static bool run_discard(const Invocation *invocation, GError **error)
{
    g_auto(GStrv) urls = names_stores(invocation) ? read_stores(invocation, error) : NULL;
    if (!(names_stores(invocation) ? use_stores(invocation, urls, true, discard_in_store, error)
                                   : discard_in_server(invocation, error)))
        return false;
    if (!invocation->json)
        terminal_print("%s is gone. `pawl retry --kind " DAMAGE_INCIDENT "` ends its incident", invocation->argument);
    return true;
}

const CliCommand CLI_DISCARD = {
    .name = "discard",
    .argument = "ID",
    .summary = "Remove a damaged record for good, with all runs under its key",
    .options = (const CliOption[]){{STORE_OPTION}, {CONFIG_OPTION}, {0}},
    .run = run_discard,
};
