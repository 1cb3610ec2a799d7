#include "connection/dial.h"

#include "connection/relay.h"
#include "errors.h"
#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define POLL_MILLISECONDS 50
#define REFUSAL_BYTES_MAX 4096
#define KEEP_ALIVE_SECONDS 10L
#define RETRY_AFTER_SECONDS_MAX 300
/* A shorter token is a placeholder, and hiding it would garble words. */
#define SECRET_BYTES_MIN 8

typedef struct {
    Dial *dial;
    CURLM *multi;
    CURL *easy;
    bool is_upgraded;
    char fault[CURL_ERROR_SIZE];
} Transfer;

static void set_up_curl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

static int keep_from_children(G_GNUC_UNUSED void *data, curl_socket_t descriptor, G_GNUC_UNUSED curlsocktype purpose)
{
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    return CURL_SOCKOPT_OK;
}

static void transfer_init(Transfer *transfer, Dial *dial, const char *url)
{
    *transfer = (Transfer){.dial = dial, .multi = curl_multi_init(), .easy = curl_easy_init()};
    curl_easy_setopt(transfer->easy, CURLOPT_URL, url);
    curl_easy_setopt(transfer->easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(transfer->easy, CURLOPT_PROXY, "");
    curl_easy_setopt(transfer->easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(transfer->easy, CURLOPT_TIMEOUT_MS, dial->timeout);
    curl_easy_setopt(transfer->easy, CURLOPT_ERRORBUFFER, transfer->fault);
    curl_easy_setopt(transfer->easy, CURLOPT_SOCKOPTFUNCTION, keep_from_children);
    curl_easy_setopt(transfer->easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(transfer->easy, CURLOPT_TCP_KEEPIDLE, KEEP_ALIVE_SECONDS);
    curl_easy_setopt(transfer->easy, CURLOPT_TCP_KEEPINTVL, 1L);
}

static void transfer_clear(Transfer *transfer)
{
    curl_multi_remove_handle(transfer->multi, transfer->easy);
    curl_easy_cleanup(transfer->easy);
    curl_multi_cleanup(transfer->multi);
}

static void note_fault(Dial *dial, const char *fault)
{
    dial->error = error_new(PAWL_UNAVAILABLE, "unavailable", NULL, "%s", fault);
}

/* Runs it to its end, or to the upgrade. */
static bool transfer_run(Transfer *transfer)
{
    CURLcode status = CURLE_ABORTED_BY_CALLBACK;
    int count;
    curl_multi_add_handle(transfer->multi, transfer->easy);
    while (!transfer->dial->is_cancelled && curl_multi_perform(transfer->multi, &count) == CURLM_OK) {
        const CURLMsg *end = curl_multi_info_read(transfer->multi, &count);
        if (transfer->is_upgraded || end != NULL) {
            status = transfer->is_upgraded ? CURLE_OK : end->data.result;
            break;
        }
        curl_multi_poll(transfer->multi, NULL, 0, POLL_MILLISECONDS, NULL);
    }
    const char *fault = transfer->fault[0] != '\0' ? transfer->fault : curl_easy_strerror(status);
    if (status == CURLE_PEER_FAILED_VERIFICATION || status == CURLE_SSL_CACERT_BADFILE)
        transfer->dial->error =
            error_new(PAWL_UNAVAILABLE, UNTRUSTED_CODE, NULL,
                      "The certificate of %s is not trusted: %s. A private authority is named in PAWL_CA_FILE",
                      transfer->dial->url, fault);
    else if (status != CURLE_OK)
        note_fault(transfer->dial, fault);
    return status == CURLE_OK;
}

static bool begin_tls(Dial *dial, const char *relay)
{
    Transfer transfer;
    transfer_init(&transfer, dial, dial->url);
    curl_easy_setopt(transfer.easy, CURLOPT_CONNECT_ONLY, 1L);
    if (dial->settings->authorities != NULL) {
        curl_easy_setopt(transfer.easy, CURLOPT_CAINFO, dial->settings->authorities);
        curl_easy_setopt(transfer.easy, CURLOPT_CAPATH, NULL);
    }
    if (transfer_run(&transfer)) {
        curl_easy_setopt(transfer.easy, CURLOPT_ERRORBUFFER, NULL);
        curl_easy_setopt(transfer.easy, CURLOPT_TIMEOUT_MS, 0L);
        dial->relay = relay_start(transfer.multi, transfer.easy, relay);
        if (dial->relay != NULL)
            return true;
        note_fault(dial, g_strerror(errno));
    }
    transfer_clear(&transfer);
    return false;
}

/* libcurl is done with the socket, and after an upgrade it is ours. */
static int take_socket(void *data, curl_socket_t descriptor)
{
    Transfer *transfer = data;
    if (!transfer->is_upgraded)
        return close(descriptor);
    transfer->dial->descriptor = descriptor;
    return 0;
}

static size_t take_header(char *line, G_GNUC_UNUSED size_t one, size_t size, void *data)
{
    Transfer *transfer = data;
    long status = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
    transfer->is_upgraded |= status == 101 && (line[0] == '\r' || line[0] == '\n');
    return size;
}

static size_t take_body(char *bytes, G_GNUC_UNUSED size_t one, size_t size, void *data)
{
    Transfer *transfer = data;
    if (transfer->is_upgraded || transfer->dial->early->len < REFUSAL_BYTES_MAX)
        g_string_append_len(transfer->dial->early, bytes, (gssize)size);
    return size;
}

static struct curl_slist *add_header(struct curl_slist *headers, const char *start, const char *value)
{
    g_autofree char *line = g_strconcat(start, value, NULL);
    return value == NULL ? headers : curl_slist_append(headers, line);
}

static struct curl_slist *make_headers(const Settings *settings)
{
    char nonce[TOKEN_SIZE];
    make_token(nonce);
    g_autofree char *key = g_base64_encode((const guchar *)nonce, TOKEN_SIZE - 1);
    struct curl_slist *headers = add_header(NULL, "Connection: ", "Upgrade");
    headers = add_header(headers, "Upgrade: ", "websocket");
    headers = add_header(headers, "Sec-WebSocket-Version: ", "13");
    headers = add_header(headers, "Sec-WebSocket-Protocol: ", "pawl.v1");
    headers = add_header(headers, "Sec-WebSocket-Key: ", key);
    headers = add_header(headers, "Pawl-Namespace: ", settings->follows_token ? NULL : settings->namespace_name);
    return add_header(headers, "Authorization: Bearer ", settings->token);
}

static void note_refusal(Dial *dial, long status)
{
    /* A proxy, or another program on that port, answers in its own way. */
    json_auto_t *problem = json_loadb(dial->early->str, dial->early->len, 0, NULL);
    const char *detail = json_string_value(json_object_get(problem, "detail"));
    const char *code = json_string_value(json_object_get(problem, "code"));
    const char *token = dial->settings->token;
    g_autoptr(GString) reason = g_string_new(detail != NULL ? detail : dial->early->str);
    if (token != NULL && strlen(token) >= SECRET_BYTES_MIN)
        g_string_replace(reason, token, "[token]", 0);
    const char *advice = token != NULL ? " (check PAWL_TOKEN)" : " (set PAWL_TOKEN)";
    bool is_final = status < 500 && status != 408 && status != 429;
    dial->error = error_new(is_final ? PAWL_REFUSED : PAWL_UNAVAILABLE, code != NULL ? code : "handshake", NULL,
                            "%s refused the connection with status %ld: %.500s%s", dial->url, status, reason->str,
                            status == 401 ? advice : "");
}

/* `relay` is NULL without TLS. */
static void shake_hands(Dial *dial, const char *relay)
{
    g_autofree char *url = g_strconcat("http", strchr(dial->url, ':'), "/v1/connect", NULL);
    struct curl_slist *headers = make_headers(dial->settings);
    Transfer transfer;
    transfer_init(&transfer, dial, url);
    if (relay != NULL)
        curl_easy_setopt(transfer.easy, CURLOPT_ABSTRACT_UNIX_SOCKET, relay);
    curl_easy_setopt(transfer.easy, CURLOPT_CLOSESOCKETFUNCTION, take_socket);
    curl_easy_setopt(transfer.easy, CURLOPT_CLOSESOCKETDATA, &transfer);
    curl_easy_setopt(transfer.easy, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(transfer.easy, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(transfer.easy, CURLOPT_HEADERDATA, &transfer);
    curl_easy_setopt(transfer.easy, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(transfer.easy, CURLOPT_WRITEDATA, &transfer);
    if (transfer_run(&transfer) && !transfer.is_upgraded) {
        long status = 0;
        curl_easy_getinfo(transfer.easy, CURLINFO_RESPONSE_CODE, &status);
        curl_off_t seconds = 0;
        curl_easy_getinfo(transfer.easy, CURLINFO_RETRY_AFTER, &seconds);
        dial->retry_after = CLAMP(seconds, 0, RETRY_AFTER_SECONDS_MAX) * 1000;
        note_refusal(dial, status);
    }
    transfer_clear(&transfer);
    curl_slist_free_all(headers);
}

void dial_run(Dial *dial)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up_curl);
    char relay[TOKEN_SIZE];
    make_token(relay);
    bool is_secure = g_str_has_prefix(dial->url, "https:");
    if (!is_secure || begin_tls(dial, relay))
        shake_hands(dial, is_secure ? relay : NULL);
}

void dial_free(Dial *dial)
{
    if (dial->error == NULL)
        close(dial->descriptor);
    g_clear_pointer(&dial->relay, relay_end);
    g_string_free(dial->early, TRUE);
    pawl_error_free(dial->error);
    g_free(dial);
}
