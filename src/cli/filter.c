#include "cli/filter.h"

#include "base/text.h"
#include "cli/commands/jobs.h"
#include "cli/consent.h"
#include "cli/failure.h"
#include "cli/output/terminal.h"

#include <inttypes.h>

#define JOBS_PATH "/v1/jobs"
/* On either side of where a mistake begins. */
#define CONTEXT_CHARACTERS 60

typedef struct {
    const char *name;
    const char *doing;
    bool needs_consent;
    EffectDescriber describe;
} Act;

static char *describe(const char *verb, Fragment dry_run)
{
    int64_t instances = member_integer(dry_run, "matched");
    return g_strdup_printf("%s %" PRId64 " instance%s", verb, instances, plural_s(instances));
}

static char *describe_retry(Fragment dry_run)
{
    return describe("retry the incidents of", dry_run);
}

static char *describe_pause(Fragment dry_run)
{
    return describe("pause", dry_run);
}

static char *describe_resume(Fragment dry_run)
{
    return describe("resume", dry_run);
}

static char *describe_kill(Fragment dry_run)
{
    return describe("kill", dry_run);
}

static char *describe_cancel(Fragment dry_run)
{
    return describe("cancel", dry_run);
}

static char *describe_send(Fragment dry_run)
{
    return describe("send the event to", dry_run);
}

static char *describe_migrate(Fragment dry_run)
{
    g_autofree char *effect = describe("migrate", dry_run);
    int64_t failing = member_integer(dry_run, "rehearsal.failing");
    return failing == 0 ? g_steal_pointer(&effect)
                        : g_strdup_printf("%s, but for at least %" PRId64 " that cannot move", effect, failing);
}

static const Act ACTS[] = {
    {"retry", "Retrying", false, describe_retry},    {"pause", "Pausing", false, describe_pause},
    {"resume", "Resuming", false, describe_resume},  {"kill", "Killing", true, describe_kill},
    {"send", "Sending", true, describe_send},        {"migrate", "Migrating", true, describe_migrate},
    {"cancel", "Cancelling", true, describe_cancel},
};

bool filter_is_given(const Invocation *invocation)
{
    return invocation_value(invocation, FILTER_OPTION_NAME) != NULL;
}

bool filter_check_needed(const Invocation *invocation, const char *const *options, GError **error)
{
    const char *stray = invocation_first_given(invocation, options);
    return stray == NULL || usage_failure(error, "--%s needs a filter: -q FILTER", stray);
}

static bool check_options(const Invocation *invocation, bool sends, GError **error)
{
    const char *stray =
        invocation_first_given(invocation, (const char *[]){"workflow", "key", "instance", "group", "kind", "all",
                                                            "step", "input", "start", sends ? NULL : "data", NULL});
    if (stray != NULL)
        return usage_failure(error, "--%s does not go with a filter", stray);
    if (invocation->argument != NULL && !sends)
        return usage_failure(error, "give an ID or a filter, not both");
    return job_check_wait(invocation, error);
}

static GString *make_body(const Invocation *invocation)
{
    GString *body = invocation_body(invocation);
    body_add_text(body, "action", invocation->command->name);
    body_add_text(body, "q", invocation_value(invocation, FILTER_OPTION_NAME));
    body_add_text(body, "name", invocation->argument);
    return body;
}

static bool print_dry_run(const Invocation *invocation, const Act *act, GError **error)
{
    g_autoptr(GString) body = make_body(invocation);
    Fragment answer;
    if (!consent_print_dry_run(invocation, JOBS_PATH, body, act->describe, &answer, error))
        return false;
    Fragment rehearsal = fragment_get(answer, "rehearsal");
    if (invocation->json || rehearsal.size == 0)
        return true;
    if (g_str_equal(act->name, "retry")) {
        job_print_rehearsal(rehearsal);
        return true;
    }
    if (member_integer(rehearsal, "unchecked") > 0)
        terminal_print_filled("{unchecked} were not tried", rehearsal);
    job_print_failures(rehearsal);
    return true;
}

bool filter_act(const Invocation *invocation, GError **error)
{
    const Act *act = ACTS;
    while (!g_str_equal(act->name, invocation->command->name))
        act++;
    if (!check_options(invocation, g_str_equal(act->name, "send"), error))
        return false;
    remote_be_patient(invocation->remote);
    if (invocation_value(invocation, "dry-run") != NULL)
        return print_dry_run(invocation, act, error);
    return job_start(invocation,
                     &(JobStart){JOBS_PATH, make_body, act->doing, act->needs_consent ? act->describe : NULL}, error);
}

char *filter_show_mistake(const Invocation *invocation)
{
    const char *filter = invocation_value(invocation, FILTER_OPTION_NAME);
    Fragment problem = remote_last_answer(invocation->remote);
    if (filter == NULL || !member_exists(problem, "position"))
        return NULL;
    int64_t position = member_integer(problem, "position");
    int64_t end = position + member_integer(problem, "length");
    g_autoptr(GString) shown = g_string_new(position > CONTEXT_CHARACTERS ? "…" : "");
    size_t indent = terminal_width(shown->str);
    size_t carets = 0;
    for (int64_t i = 0; *filter != '\0' && i < position + CONTEXT_CHARACTERS; i++, filter = g_utf8_next_char(filter)) {
        if (i < position - CONTEXT_CHARACTERS)
            continue;
        size_t before = shown->len;
        gunichar c = g_utf8_get_char(filter);
        g_string_append_unichar(shown, character_is_unsafe(c) ? ' ' : c);
        if (i < end)
            *(i < position ? &indent : &carets) += terminal_width(shown->str + before);
    }
    g_autofree char *marks = g_strnfill(MAX(carets, 1), '^');
    return g_strdup_printf("  %s%s\n  %*s%s\n", shown->str, *filter != '\0' ? "…" : "", (int)indent, "", marks);
}
