#include "cli/consent.h"

#include "cli/failure.h"
#include "cli/output/terminal.h"

#include <stdio.h>
#include <unistd.h>

static bool person_agrees(void)
{
    char reply[16];
    fputs("Go on? [y/N] ", stderr);
    return fgets(reply, sizeof reply, stdin) != NULL &&
           g_regex_match_simple("^\\s*y(es)?\\s*\\z", reply, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

bool consent_ask(const Invocation *invocation, const char *effect, GError **error)
{
    bool is_given = invocation_value(invocation, "yes") != NULL;
    warn_of_missing(remote_take_missing(invocation->remote));
    if (!is_given && !(isatty(STDIN_FILENO) && isatty(STDERR_FILENO)))
        return usage_failure(error, "this would %s. Add --yes to go on", effect);
    terminal_note("this will %s", effect);
    return is_given || person_agrees() || command_failure(error, "nothing was changed");
}

bool consent_obtain(const Invocation *invocation, const char *path, const GString *body, EffectDescriber describe,
                    Fragment *agreed, GError **error)
{
    *agreed = (Fragment){0};
    bool is_given = invocation_value(invocation, "yes") != NULL;
    /* This may be a repeat of what has applied, whose dry run would be refused. */
    if (is_given && invocation_value(invocation, "idempotency-key") != NULL)
        return true;
    g_autoptr(GString) trial = body_from(body_fragment(body));
    body_add_json(trial, "dryRun", "true");
    Fragment answer;
    if (!remote_dry_run(invocation->remote, path, trial->str, &answer, error))
        return false;
    g_autofree char *effect = describe(answer);
    *agreed = is_given ? (Fragment){0} : answer;
    return consent_ask(invocation, effect, error);
}

bool consent_print_dry_run(const Invocation *invocation, const char *path, const GString *body,
                           EffectDescriber describe, Fragment *answer, GError **error)
{
    if (!remote_dry_run(invocation->remote, path, body->str, answer, error))
        return false;
    g_autofree char *effect = describe(*answer);
    if (invocation->json)
        terminal_print_json(*answer);
    else
        terminal_print("This would %s. Nothing was changed", effect);
    return true;
}
