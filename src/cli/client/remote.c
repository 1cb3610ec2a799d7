#include "cli/client/remote.h"

#include "base/version.h"
#include "cli/client/fetch.h"
#include "cli/failure.h"
#include "cli/output/terminal.h"

#include <errno.h>
#include <unistd.h>

#define CONNECT_SECONDS 5L
#define SILENCE_SECONDS 30L
#define FIRST_PAUSE_US 50000
#define LONGEST_PAUSE_US 1000000
#define RETRY_AFTER_SECONDS_MAX 300
/* A shorter token is a placeholder, and hiding it would garble words. */
#define SECRET_BYTES_MIN 8

typedef struct {
    StreamReader read;
    void *context;
    bool has_stopped;
} Stream;

struct Remote {
    CURL *curl;
    struct curl_slist *headers;
    struct curl_slist *keyed_headers; /* those and the Idempotency-Key */
    char **urls;
    size_t servers;
    size_t current; /* the server that answered last */
    char *idempotency_key;
    char *token;
    char fault[CURL_ERROR_SIZE];
    int64_t retry_seconds;
    GString *answer;
    PartitionSet missing;
    Stream *download; /* Takes a good answer in place of `answer`. */
};

typedef enum {
    ANSWERED,
    REFUSED,
    UNREACHED,
    UNTRUSTED,
    PUT_OFF,
    IN_DOUBT
} Attempt;

static size_t pass_on(char *bytes, size_t size, size_t count, void *data)
{
    Stream *stream = data;
    stream->has_stopped = !stream->read(bytes, size * count, stream->context);
    return stream->has_stopped ? 0 : size * count;
}

static size_t take_answer(char *bytes, size_t size, size_t count, void *data)
{
    Remote *remote = data;
    long status = 0;
    curl_easy_getinfo(remote->curl, CURLINFO_RESPONSE_CODE, &status);
    return remote->download != NULL && status == 200 ? pass_on(bytes, size, count, remote->download)
                                                     : fetch_collect(bytes, size, count, remote->answer);
}

static bool check_url(const char *url, GError **error)
{
    if (strchr(url, '@') != NULL)
        return usage_failure(error, "a server's URL takes no user or password. Use PAWL_TOKEN");
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
    bool is_http = g_str_has_prefix(url, "http://") || g_str_has_prefix(url, "https://");
    return (uri != NULL && is_http && g_uri_get_host(uri)[0] != '\0' && strpbrk(url, "?#") == NULL) ||
           usage_failure(error, "\"%s\" is not a server's URL, such as " DEFAULT_SERVER_URL, url);
}

/* `label` names the value in an error, which must not show a token. */
static bool add_header(struct curl_slist **headers, const char *start, const char *value, const char *label,
                       GError **error)
{
    if (value == NULL)
        return true;
    if (!g_regex_match_simple("^(?! )[^\\x00-\\x1f\\x7f]+(?<! )\\z", value, G_REGEX_RAW, 0))
        return usage_failure(error, "%s is empty, has a control character, or begins or ends with a space", label);
    g_autofree char *header = g_strconcat(start, value, NULL);
    *headers = curl_slist_append(*headers, header);
    return true;
}

static bool trust(Remote *remote, const char *url, const char *ca_file, GError **error)
{
    if (ca_file == NULL || !g_str_has_prefix(url, "https:"))
        return true;
    curl_easy_setopt(remote->curl, CURLOPT_CAINFO, ca_file);
    curl_easy_setopt(remote->curl, CURLOPT_CAPATH, NULL);
    return access(ca_file, R_OK) == 0 ||
           usage_failure(error, "cannot use %s (PAWL_CA_FILE): %s", ca_file, g_strerror(errno));
}

static bool configure(Remote *remote, const RemoteSettings *settings, GError **error)
{
    if (remote->urls[0] == NULL)
        return check_url("", error);
    for (char **url = remote->urls; *url != NULL; url++) {
        if (!check_url(g_strstrip(*url), error) || !trust(remote, *url, settings->ca_file, error))
            return false;
        while (g_str_has_suffix(*url, "/"))
            (*url)[strlen(*url) - 1] = '\0';
    }
    remote->servers = g_strv_length(remote->urls);
    remote->current = (size_t)g_random_int_range(0, (gint32)remote->servers);
    remote->headers = curl_slist_append(remote->headers, "Content-Type: application/json");
    remote->headers = curl_slist_append(remote->headers, "Expect:");
    if (!add_header(&remote->headers, "Pawl-Namespace: ", settings->namespace_name, "the namespace", error) ||
        !add_header(&remote->headers, "Authorization: Bearer ", remote->token, "PAWL_TOKEN", error))
        return false;
    for (const struct curl_slist *header = remote->headers; header != NULL; header = header->next)
        remote->keyed_headers = curl_slist_append(remote->keyed_headers, header->data);
    if (!add_header(&remote->keyed_headers, "Idempotency-Key: ", remote->idempotency_key, "--idempotency-key", error))
        return false;
    curl_easy_setopt(remote->curl, CURLOPT_ERRORBUFFER, remote->fault);
    curl_easy_setopt(remote->curl, CURLOPT_USERAGENT, "pawl/" PAWL_VERSION);
    curl_easy_setopt(remote->curl, CURLOPT_WRITEFUNCTION, take_answer);
    curl_easy_setopt(remote->curl, CURLOPT_WRITEDATA, remote);
    curl_easy_setopt(remote->curl, CURLOPT_NOPROGRESS, remote->servers > 1 ? 0L : 1L);
    curl_easy_setopt(remote->curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
    curl_easy_setopt(remote->curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(remote->curl, CURLOPT_LOW_SPEED_TIME, SILENCE_SECONDS);
    return true;
}

Remote *remote_new(const RemoteSettings *settings, GError **error)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    Remote *remote = g_new(Remote, 1);
    *remote = (Remote){
        .curl = curl_easy_init(),
        .urls = g_strsplit(settings->urls != NULL ? settings->urls : DEFAULT_SERVER_URL, ",", -1),
        .idempotency_key =
            settings->idempotency_key != NULL ? g_strdup(settings->idempotency_key) : g_uuid_string_random(),
        .token = g_strdup(settings->token),
        .retry_seconds = settings->retry_seconds,
        .answer = g_string_new(NULL),
    };
    if (!configure(remote, settings, error))
        g_clear_pointer(&remote, remote_free);
    return remote;
}

void remote_free(Remote *remote)
{
    curl_easy_cleanup(remote->curl);
    curl_slist_free_all(remote->headers);
    curl_slist_free_all(remote->keyed_headers);
    g_strfreev(remote->urls);
    g_free(remote->idempotency_key);
    g_free(remote->token);
    g_string_free(remote->answer, true);
    g_free(remote);
    curl_global_cleanup();
}

Fragment remote_last_answer(const Remote *remote)
{
    const char *text = g_strstrip(remote->answer->str);
    return (Fragment){text, strlen(text)};
}

static Attempt judge_answer(const Remote *remote, long status, GError **error)
{
    if (status / 100 != 2 && remote->token != NULL && strlen(remote->token) >= SECRET_BYTES_MIN)
        g_string_replace(remote->answer, remote->token, "[token]", 0);
    Fragment answer = remote_last_answer(remote);
    bool is_json = answer.text[0] == '{' && answer.text[answer.size - 1] == '}';
    if ((is_json && status / 100 == 2) || status == 204)
        return ANSWERED;
    g_autofree char *detail = is_json ? fragment_text(answer, "detail") : NULL;
    g_autofree char *id = is_json ? fragment_text(answer, "id") : NULL;
    if (detail == NULL)
        command_failure(error, "%s answered with status %ld, and not as Pawl does", remote->urls[remote->current],
                        status);
    else if (status == 401)
        command_failure(error, "%s (%s PAWL_TOKEN)", detail, remote->token != NULL ? "check" : "set");
    else if (id != NULL && strstr(detail, id) == NULL)
        command_failure(error, "%s (%s)", detail, id);
    else
        command_failure(error, "%s", detail);
    /* A full inbox waits for its workflow, and not for the server. */
    g_autofree char *code = is_json ? fragment_text(answer, "code") : NULL;
    if (status == 429 && g_strcmp0(code, "inbox-full") != 0)
        return PUT_OFF;
    /* A proxy says 502 or 504 for a server that it has lost. */
    return status == 502 || status == 503 || (status == 504 && detail == NULL) ? IN_DOUBT : REFUSED;
}

static void note_missing(Remote *remote)
{
    struct curl_header *header = NULL;
    PartitionSet missing;
    if (curl_easy_header(remote->curl, "Pawl-Missing-Partitions", 0, CURLH_HEADER, -1, &header) == CURLHE_OK &&
        partitions_parse(header->value, &missing, NULL))
        remote->missing = partitions_joined(remote->missing, missing);
}

bool remote_has_missed(const Remote *remote)
{
    return !partitions_are_none(remote->missing);
}

PartitionSet remote_take_missing(Remote *remote)
{
    PartitionSet missing = remote->missing;
    remote->missing = NO_PARTITIONS;
    return missing;
}

void warn_of_missing(PartitionSet missing)
{
    g_autofree char *ranges = partitions_text(missing);
    if (!partitions_are_none(missing))
        terminal_note("warning: this is incomplete. It lacks %u of %d partitions (%s). See `pawl cluster`",
                      partitions_count(missing), PARTITIONS, ranges);
}

static Attempt attempt(Remote *remote, const char *target, GError **error)
{
    const char *server = remote->urls[remote->current];
    g_string_truncate(remote->answer, 0);
    CURLcode code = fetch_perform(remote->curl, server, target);
    long status = 0;
    long bytes_sent = 0;
    curl_easy_getinfo(remote->curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(remote->curl, CURLINFO_REQUEST_SIZE, &bytes_sent);
    /* What has been passed on cannot be asked for again. */
    if (remote->download != NULL && status == 200)
        return code == CURLE_OK || command_failure(error, "%s broke off: %s", server, curl_easy_strerror(code))
                   ? ANSWERED
                   : REFUSED;
    /* A server that refuses a large body may hang up before it has all been sent. */
    if (code == CURLE_OK || status / 100 == 4)
        return judge_answer(remote, status, error);
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) {
        command_failure(error, "the certificate of %s is not trusted: %s. A private authority is named in PAWL_CA_FILE",
                        server, remote->fault);
        return UNTRUSTED;
    }
    command_failure(error, "no answer from %s: %s", server, curl_easy_strerror(code));
    return bytes_sent > 0 ? IN_DOUBT : UNREACHED;
}

static int64_t retry_after(const Remote *remote)
{
    curl_off_t seconds = 0;
    curl_easy_getinfo(remote->curl, CURLINFO_RETRY_AFTER, &seconds);
    return CLAMP(seconds, 0, RETRY_AFTER_SECONDS_MAX) * G_USEC_PER_SEC;
}

/* Tries each server in turn, in rounds, until one answers or the time is up. */
static bool request(Remote *remote, const char *target, struct curl_slist *headers, Fragment *answer, GError **error)
{
    size_t servers = remote->servers;
    int64_t deadline = 0;
    int64_t pause = FIRST_PAUSE_US;
    bool changes = headers != remote->headers;
    bool may_have_applied = false;
    size_t untrusted = 0;
    int64_t asked_pause = 0;
    curl_easy_setopt(remote->curl, CURLOPT_HTTPHEADER, headers);
    for (size_t attempts = 1;; attempts++) {
        g_autoptr(GError) problem = NULL;
        Attempt outcome = attempt(remote, target, &problem);
        if (outcome == ANSWERED || outcome == REFUSED) {
            *answer = remote_last_answer(remote);
            note_missing(remote);
            return outcome == ANSWERED || command_failure(error, "%s", problem->message);
        }
        may_have_applied |= changes && outcome == IN_DOUBT;
        untrusted = outcome == UNTRUSTED ? untrusted + 1 : 0;
        asked_pause = MAX(asked_pause, retry_after(remote));
        remote->current = (remote->current + 1) % servers;
        if (attempts % servers != 0)
            continue;

        int64_t now = g_get_monotonic_time();
        if (attempts == servers)
            deadline = now + remote->retry_seconds * G_USEC_PER_SEC;
        bool gives_up = now >= deadline || now + asked_pause > deadline || untrusted >= servers;
        if (gives_up && may_have_applied)
            return command_failure(error, "%s. It may or may not have applied: run it again with --idempotency-key %s",
                                   problem->message, remote->idempotency_key);
        if (gives_up)
            return command_failure(error, "%s%s", problem->message,
                                   outcome == UNREACHED ? ". Is `pawl serve` running?" : "");
        if (attempts == servers)
            terminal_note("%s. Trying again for %" G_GINT64_FORMAT " s", problem->message, remote->retry_seconds);
        g_usleep((gulong)MAX(MIN(pause, deadline - now), asked_pause));
        asked_pause = 0;
        pause = MIN(pause * 2, LONGEST_PAUSE_US);
    }
}

bool remote_get(Remote *remote, const char *target, Fragment *answer, GError **error)
{
    curl_easy_setopt(remote->curl, CURLOPT_HTTPGET, 1L);
    return request(remote, target, remote->headers, answer, error);
}

bool remote_download(Remote *remote, const char *target, StreamReader read, void *context, GError **error)
{
    Fragment none;
    remote->download = &(Stream){read, context, false};
    bool is_whole = remote_get(remote, target, &none, error);
    remote->download = NULL;
    return is_whole;
}

void remote_be_patient(Remote *remote)
{
    curl_easy_setopt(remote->curl, CURLOPT_LOW_SPEED_TIME, 0L);
    curl_easy_setopt(remote->curl, CURLOPT_NOPROGRESS, 0L);
}

bool remote_post(Remote *remote, const char *target, const char *body, Fragment *answer, GError **error)
{
    curl_easy_setopt(remote->curl, CURLOPT_POSTFIELDS, body);
    return request(remote, target, remote->keyed_headers, answer, error);
}

bool remote_dry_run(Remote *remote, const char *target, const char *body, Fragment *answer, GError **error)
{
    curl_easy_setopt(remote->curl, CURLOPT_POSTFIELDS, body);
    return request(remote, target, remote->headers, answer, error);
}

bool remote_call(Remote *remote, const char *method, const char *target, const char *body, Fragment *answer,
                 GError **error)
{
    curl_easy_setopt(remote->curl, CURLOPT_POSTFIELDS, body != NULL ? body : "");
    curl_easy_setopt(remote->curl, CURLOPT_CUSTOMREQUEST, method);
    bool is_answered = request(remote, target, remote->headers, answer, error);
    curl_easy_setopt(remote->curl, CURLOPT_CUSTOMREQUEST, NULL);
    return is_answered;
}

bool remote_post_form(Remote *remote, const char *target, const GPtrArray *parts, Fragment *answer, GError **error)
{
    curl_mime *form = curl_mime_init(remote->curl);
    for (guint i = 0; i < parts->len; i++) {
        const FormPart *given = parts->pdata[i];
        curl_mimepart *part = curl_mime_addpart(form);
        curl_mime_name(part, given->name);
        curl_mime_filename(part, given->filename);
        curl_mime_data(part, given->bytes, given->size);
    }
    curl_easy_setopt(remote->curl, CURLOPT_MIMEPOST, form);
    /* The first header is JSON's content type. */
    bool is_answered = request(remote, target, remote->keyed_headers->next, answer, error);
    curl_easy_setopt(remote->curl, CURLOPT_MIMEPOST, NULL);
    curl_mime_free(form);
    return is_answered;
}

bool remote_stream(Remote *remote, const char *target, StreamReader read, void *context)
{
    Stream stream = {read, context, false};
    CURL *curl = curl_easy_duphandle(remote->curl);
    curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, remote->headers);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, pass_on);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &stream);
    if (fetch_perform(curl, remote->urls[remote->current], target) == CURLE_OPERATION_TIMEDOUT)
        remote->current = (remote->current + 1) % remote->servers;
    curl_easy_cleanup(curl);
    return !stream.has_stopped;
}

void query_add(GString *target, const char *name, const char *value)
{
    if (value == NULL)
        return;
    g_string_append_printf(target, "%c%s=", strchr(target->str, '?') != NULL ? '&' : '?', name);
    g_string_append_uri_escaped(target, value, NULL, false);
}
