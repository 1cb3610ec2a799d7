#include "base/secrets.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

/* In each pattern, the match is the secret alone. */
#define TOKEN "pawl_[0-9a-f]{8,}_\\K[0-9a-f]+"
#define WEBHOOK_SECRET "whsec_\\K[A-Za-z0-9+/=%]+"
#define IN_TEXT TOKEN "|" WEBHOOK_SECRET "|://[^\\s/:@]*+:\\K[^\\s/]+(?=@)|password=\\K[^\\s&\"]+"
/* An argument ends where its URL does, so a password that lacks its escapes is found too. */
#define IN_ARGUMENT TOKEN "|" WEBHOOK_SECRET "|://[^/:]*+:\\K.+(?=@)|password=\\K[^&]+"
/* A webhook's path is often its secret, and so is a user with no password. */
#define IN_WEBHOOK "://\\K.+(?=@)|(?<![:/])[/?]\\K.+"

static GRegex *compile(const char *pattern)
{
    return g_regex_new(pattern, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
}

char *secrets_hide(const char *text)
{
    static GRegex *secret;
    if (g_once_init_enter(&secret))
        g_once_init_leave(&secret, compile(IN_TEXT));
    char *hidden = g_regex_replace_literal(secret, text, -1, 0, "***", 0, NULL);
    return hidden != NULL ? hidden : g_strdup("***");
}

static void overwrite(char *argument, const char *original, const char *pattern)
{
    g_autoptr(GRegex) secret = compile(pattern);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(secret, original, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        int start = 0;
        int end = 0;
        g_match_info_fetch_pos(match, 0, &start, &end);
        memset(argument + start, '*', (size_t)(end - start));
    }
}

char **secrets_take_arguments(int argc, char **argv)
{
    /* Option parsing takes strings out of the array that it is given, so another one owns them. */
    static char **volatile originals;
    static char **volatile given;
    originals = g_strdupv(argv);
    given = g_memdup2(originals, ((size_t)argc + 1) * sizeof *originals);
    bool has_webhook = argc > 1 && g_str_equal(argv[1], "webhooks");
    for (int i = 1; i < argc; i++) {
        overwrite(argv[i], originals[i], IN_ARGUMENT);
        if (has_webhook)
            overwrite(argv[i], originals[i], IN_WEBHOOK);
    }
    return given;
}
