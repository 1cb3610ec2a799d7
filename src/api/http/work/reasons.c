#include "api/http/work/reasons.h"

#include "base/json_tree.h"
#include "base/limits.h"
#include "engine/queries.h"

/* gates.h has the reasons of a wait. The others are "busy", "line", "doubt", "delay" and "paused". */
typedef struct {
    const char *name;
    int64_t limit;
    int64_t period;
    int64_t until;
    const char *key;
    const char *dependency;
} Reason;

typedef struct {
    size_t offset;
    Text *group; /* Of its backlog. */
    Text *line;
    const char *reason; /* NULL for one that is ready, or in a line. */
    int64_t until;
} Blank;

static void blank_clear(void *blank)
{
    text_unref(((Blank *)blank)->group);
    text_unref(((Blank *)blank)->line);
}

GArray *blanks_new(void)
{
    GArray *blanks = g_array_new(FALSE, FALSE, sizeof(Blank));
    g_array_set_clear_func(blanks, blank_clear);
    return blanks;
}

bool run_waits_to_begin(const Record *record)
{
    const Run *run = &record->run;
    return record->kind == RECORD_WORKFLOW && record_is_open(record) &&
           (run->start_at != 0 || (run->placement.stage != GATE_NONE && run->placement.stage != GATE_ADMITTED));
}

void leave_blank(GArray *blanks, GString *out, const Record *record, const Step *task)
{
    const Run *run = &record->run;
    bool is_doubted = task != NULL && task->placement.stage == GATE_DOUBTED;
    if (record->kind == RECORD_JOB || (task != NULL && task->phase != PHASE_QUEUED && !is_doubted))
        return;
    Blank blank = {out->len, task != NULL ? task_group(record, task) : turn_group(record), .until = run->start_at};
    blank.reason = is_doubted ? "doubt" : run->start_at != 0 ? "delay" : run->paused ? "paused" : NULL;
    blank.line = blank.reason == NULL ? line_group(record, task) : NULL;
    g_array_append_val(blanks, blank);
}

void leave_line_blank(GArray *blanks, GString *out, Text *line)
{
    g_autoptr(Text) space = group_name(line, 0);
    g_autoptr(Text) digit = group_name(line, 1);
    g_autoptr(Text) name = group_name(line, 2);
    g_autoptr(Text) queue = group_name(line, 3);
    Text *group = backlog_group(space, (PolicyKind)(digit->data[0] - '0'), name, NULL, queue);
    g_array_append_vals(blanks, &(Blank){out->len, group, .line = text_ref(line)}, 1);
}

GPtrArray *blanks_lines(const GArray *blanks)
{
    GPtrArray *lines = NULL;
    FOR_EACH_IN (Blank, blank, blanks) {
        if (blank->line == NULL)
            continue;
        lines = lines != NULL ? lines : g_ptr_array_new_with_free_func((GDestroyNotify)text_unref);
        g_ptr_array_add(lines, text_ref(blank->line));
    }
    return lines;
}

static bool is(const Reason *reason, const char *name)
{
    return g_str_equal(reason->name, name);
}

static void describe_lack(GString *text, const Text *group)
{
    g_autoptr(Text) name = group_name(group, 1);
    g_autoptr(Text) version = backlog_version(group);
    if (backlog_kind(group) == POLICY_TASK)
        g_string_append_printf(text, "No connected agent or worker serves the task %s", name->data);
    else if (version != NULL)
        g_string_append_printf(text, "No connected agent has the version %s of %s", version->data, name->data);
    else
        g_string_append_printf(text, "No connected agent serves %s", name->data);
}

static void describe_limit(GString *text, const Reason *reason, const Policy *policy)
{
    bool is_rate = is(reason, "rate");
    g_string_append_printf(text, "The limit of %" PRId64 " %s", reason->limit,
                           !is_rate                   ? "at once"
                           : reason->period <= SECOND ? "a second"
                           : reason->period < HOUR    ? "a minute"
                           : reason->period == HOUR   ? "an hour"
                                                      : "a day");
    const Text *path = policy == NULL ? NULL : policy->paths[is_rate ? KEY_RATE : KEY_CONCURRENCY];
    if (reason->dependency != NULL)
        g_string_append_printf(text, " for the dependency %s", reason->dependency);
    else if (reason->key != NULL && reason->key[0] == '\0')
        g_string_append_printf(text, " for those with no %s", path != NULL ? path->data : "key");
    else if (reason->key != NULL)
        g_string_append_printf(text, " for %s \"%s\"", path != NULL && !text_is(path, ".") ? path->data : "the key",
                               reason->key);
    g_string_append(text, " is reached");
}

static void describe(GString *text, const Reason *reason, const Text *group, const Policy *policy)
{
    const char *dependency = reason->dependency != NULL ? reason->dependency : "its dependency";
    if (is(reason, "agent"))
        describe_lack(text, group);
    else if (is(reason, "busy"))
        g_string_append(text, "It goes to the next agent that has a free slot");
    else if (is(reason, "turn"))
        g_string_append(text, "It waits for its turn, as agents get free slots");
    else if (is(reason, "concurrency") || is(reason, "rate"))
        describe_limit(text, reason, policy);
    else if (is(reason, "breaker"))
        g_string_append_printf(text, "The breaker of %s is open", dependency);
    else if (is(reason, "release"))
        g_string_append_printf(text, "The breaker of %s has closed, and the backlog goes at a rising pace", dependency);
    else if (is(reason, "doubt"))
        g_string_append_printf(text, "Its attempt has failed, and will not count if %s turns out to be down",
                               dependency);
    else if (is(reason, "delay"))
        g_string_append(text, "Its start is delayed");
    else if (is(reason, "paused"))
        g_string_append(text, "Its instance is paused");
    else if (is(reason, "review"))
        g_string_append(text, "What runs is being counted again, after a change of its policy or of the servers");
    else
        g_string_append(text, "It is in line under the limits of its policy");
}

static void put_policy_link(GString *out, const Reason *reason, const Policy *policy)
{
    bool is_policy_to_blame = !is(reason, "busy") && !is(reason, "delay") && !is(reason, "paused");
    if (policy == NULL || !is_policy_to_blame || (is(reason, "agent") && policy->queue == NULL))
        return;
    put_object(out, "policy");
    put_string(out, "type", POLICY_KIND_NAMES[reason->dependency != NULL ? POLICY_DEPENDENCY : policy->kind]);
    put_string(out, "name", reason->dependency != NULL ? reason->dependency : policy->name->data);
    end_object(out);
}

static void put_reason(GString *out, Engine *engine, const Text *group, Reason reason)
{
    const Policy *policy = backlog_policy(engine, group);
    if (is(&reason, "doubt") && policy != NULL && policy->dependency != NULL)
        reason.dependency = policy->dependency->name->data;
    bool is_for_agent = is(&reason, "agent") || is(&reason, "busy") || is(&reason, "turn");
    g_autoptr(Text) queue = is_for_agent ? backlog_queue(group) : NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    describe(text, &reason, group, policy);
    if (queue != NULL)
        g_string_append_printf(text, " in the queue %s", queue->data);
    put_object(out, "why");
    put_string(out, "reason", reason.name);
    put_string(out, "text", text->str);
    maybe_text(out, "queue", queue);
    maybe_int(out, "limit", reason.limit);
    maybe_int(out, "period", reason.period);
    if (reason.key != NULL)
        put_string(out, "key", reason.key);
    if (reason.dependency != NULL)
        put_string(out, "dependency", reason.dependency);
    maybe_time(out, "until", reason.until);
    put_policy_link(out, &reason, policy);
    end_object(out);
}

/* A limit is no reason while nobody would take the work. A breaker is, since it is news of its own. */
static Reason reason_in_line(Engine *engine, Text *group, const json_t *wait)
{
    Reason reason = {json_member_string(wait, "reason"),  json_member_integer(wait, "limit"),
                     json_member_integer(wait, "period"), json_member_integer(wait, "until"),
                     json_member_string(wait, "key"),     json_member_string(wait, "dependency")};
    reason.name = reason.name != NULL ? reason.name : "line";
    if (!is(&reason, "breaker") && !backlog_is_served(engine, &(Backlog){.group = group}))
        return (Reason){.name = "agent"};
    return is(&reason, "agent") ? (Reason){.name = "turn"} : reason;
}

static Reason reason_when_ready(Engine *engine, const Text *group)
{
    return (Reason){.name = engine_serves(engine, group) ? "busy" : "agent"};
}

void fill_blanks(const GArray *blanks, GString *out, Engine *engine, const json_t *report)
{
    if (blanks->len == 0)
        return;
    size_t start = g_array_index(blanks, Blank, 0).offset;
    size_t copied = start;
    size_t line = 0;
    g_autoptr(GString) rest = g_string_new_len(out->str + start, (gssize)(out->len - start));
    g_string_truncate(out, start);
    FOR_EACH_IN (Blank, blank, blanks) {
        g_string_append_len(out, rest->str + copied - start, (gssize)(blank->offset - copied));
        copied = blank->offset;
        Reason reason = {.name = blank->reason, .until = blank->until};
        if (blank->line != NULL)
            reason = reason_in_line(engine, blank->group, json_array_get(json_object_get(report, "lines"), line++));
        else if (blank->reason == NULL)
            reason = reason_when_ready(engine, blank->group);
        put_reason(out, engine, blank->group, reason);
    }
    g_string_append(out, rest->str + copied - start);
}

void put_backlog_reason(GString *out, Engine *engine, const Backlog *backlog, const json_t *gate)
{
    /* A lack of agents may be that of another of its queues, so any other wait is better. */
    const json_t *wait = json_object_get(gate, "wait");
    for (size_t i = 0; i < json_array_size(json_object_get(gate, "waits")); i++) {
        if (wait == NULL || g_strcmp0(json_member_string(wait, "reason"), "agent") == 0)
            wait = json_array_get(json_object_get(gate, "waits"), i);
    }
    json_auto_t *turn = gate == NULL ? NULL : json_pack("{s:s}", "reason", "turn");
    wait = wait != NULL ? wait : turn;
    if (backlog->held > 0)
        put_reason(out, engine, backlog->group, reason_in_line(engine, backlog->group, wait));
    else if (backlog->waiting > 0)
        put_reason(out, engine, backlog->group, reason_when_ready(engine, backlog->group));
    else
        put_string(out, "why", NULL);
}
