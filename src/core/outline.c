#include "core/outline.h"

#include "core/body.h"
#include "core/messages.h"
#include "core/tokens.h"

#define INT(member) SKIMMED_INT(skim, Entry, member)
#define SPAN(member) SKIMMED_SPAN(skim, Entry, member)

/* The entries that change an outline. This file must follow record_apply, and outline_test.c compares the two. */
static const bool WANTED[ENTRY_TYPES] = {
    [ENTRY_CREATED] = true,          [ENTRY_STARTED] = true,         [ENTRY_DECIDED] = true,
    [ENTRY_RESTARTED] = true,        [ENTRY_TOKEN_MIGRATED] = true,  [ENTRY_ATTRIBUTES_SET] = true,
    [ENTRY_PAUSED] = true,           [ENTRY_RESUMED] = true,         [ENTRY_WORKFLOW_PAUSED] = true,
    [ENTRY_WORKFLOW_RESUMED] = true, [ENTRY_INCIDENT_RAISED] = true, [ENTRY_COMPLETED] = true,
    [ENTRY_FAILED] = true,           [ENTRY_KILLED] = true,          [ENTRY_TASK_FAILED] = true,
    [ENTRY_TASK_TIMED_OUT] = true,   [ENTRY_DELIVERY_FAILED] = true, [ENTRY_REMOVED] = true,
    [ENTRY_EXPIRY_SET] = true,       [ENTRY_CANCELLED] = true,       [ENTRY_CONTINUED] = true,
};

static Span entries_left(const Outline *outline)
{
    return (Span){(const char *)outline->rest.at, (size_t)(outline->rest.end - outline->rest.at), 0};
}

static void start_run(Outline *outline, const Skim *skim)
{
    outline->first_ordinal = outline->ordinal == 0 ? INT(ordinal) : outline->first_ordinal;
    outline->ordinal = MAX(MIN(outline->ordinal, INT64_MAX - 1) + 1, INT(ordinal));
    outline->is_stub = false;
    outline->started_at = INT(time);
    outline->parent = INT(number) < 0 ? (Span){0} : SPAN(instance);
    outline->input = SPAN(value);
    outline->is_model = span_is_set(SPAN(definition));
    outline->entries = entries_left(outline);
    outline->workflow = outline->first_workflow;
    outline->version = SPAN(version);
    outline->result = outline->attributes = (Span){0};
    outline->pages = outline->end = outline->finished_at = outline->paused = 0;
    outline->may_be_stuck = outline->may_have_failures = false;
}

static void apply(Outline *outline, EntryType type, const Skim *skim)
{
    switch (type) {
    case ENTRY_CREATED:
        outline->kind = INT(status);
        outline->space = SPAN(space);
        outline->workflow = outline->first_workflow = SPAN(name);
        outline->key = SPAN(key);
        break;
    case ENTRY_STARTED:
        start_run(outline, skim);
        break;
    case ENTRY_DECIDED:
    case ENTRY_RESTARTED:
        outline->version = span_is_set(SPAN(version)) ? SPAN(version) : outline->version;
        break;
    case ENTRY_TOKEN_MIGRATED:
        if (INT(token) == ROOT_TOKEN) {
            outline->version = SPAN(version);
            outline->workflow = span_is_set(SPAN(name)) ? SPAN(name) : outline->first_workflow;
        }
        break;
    case ENTRY_ATTRIBUTES_SET:
        outline->attributes = SPAN(value);
        break;
    case ENTRY_PAUSED:
    case ENTRY_WORKFLOW_PAUSED:
        outline->paused |= type == ENTRY_PAUSED ? PAUSED_ITSELF : PAUSED_WITH_WORKFLOW;
        break;
    case ENTRY_RESUMED:
    case ENTRY_WORKFLOW_RESUMED:
        outline->paused &= ~(int64_t)(type == ENTRY_RESUMED ? PAUSED_ITSELF : PAUSED_WITH_WORKFLOW);
        break;
    /* The removal of the latest run never stays in a body, which is replaced. */
    case ENTRY_REMOVED:
        outline->has_removals = true;
        break;
    case ENTRY_EXPIRY_SET:
        outline->is_stub = true;
        outline->key = (Span){0};
        break;
    case ENTRY_INCIDENT_RAISED:
    case ENTRY_TASK_FAILED:
    case ENTRY_TASK_TIMED_OUT:
    case ENTRY_DELIVERY_FAILED:
        outline->may_be_stuck |= type == ENTRY_INCIDENT_RAISED;
        outline->may_have_failures = true;
        break;
    default:
        outline->end = state_after(type);
        outline->finished_at = INT(time);
        outline->result = type == ENTRY_CONTINUED ? (Span){0} : SPAN(value);
        outline->may_be_stuck = outline->may_have_failures = false;
    }
}

static bool read_snapshot(Outline *outline, Span snapshot)
{
    Skimmer skimmer = skimmer_of(snapshot);
    Skim skim;
    bool is_first = skim_int(&skimmer) == SECTION_RECORD;
    skim_struct(&skimmer, &RECORD_SCHEMA, &skim);
    Span process_key = SKIMMED_SPAN(&skim, Record, run.process_key);
    outline->kind = SKIMMED_INT(&skim, Record, kind);
    outline->ordinal = SKIMMED_INT(&skim, Record, run.ordinal);
    outline->first_ordinal = SKIMMED_INT(&skim, Record, first_ordinal);
    outline->has_removals = SKIMMED_INT(&skim, Record, removals) > 0;
    outline->is_stub = SKIMMED_INT(&skim, Record, expires_at) != 0;
    outline->started_at = SKIMMED_INT(&skim, Record, run.started_at);
    outline->space = SKIMMED_SPAN(&skim, Record, space);
    outline->key = SKIMMED_SPAN(&skim, Record, key);
    outline->parent =
        SKIMMED_INT(&skim, Record, run.parent_step) < 0 ? (Span){0} : SKIMMED_SPAN(&skim, Record, run.parent);
    outline->input = SKIMMED_SPAN(&skim, Record, run.input);
    outline->is_model = span_is_set(SKIMMED_SPAN(&skim, Record, run.definition));
    outline->pages = SKIMMED_INT(&skim, Record, run.pages);
    outline->first_workflow = SKIMMED_SPAN(&skim, Record, workflow);
    outline->workflow = span_is_set(process_key) ? process_key : outline->first_workflow;
    outline->version = SKIMMED_SPAN(&skim, Record, run.version);
    outline->result = SKIMMED_SPAN(&skim, Record, run.result);
    outline->attributes = SKIMMED_SPAN(&skim, Record, run.attributes);
    outline->end = SKIMMED_INT(&skim, Record, run.end);
    outline->finished_at = SKIMMED_INT(&skim, Record, run.finished_at);
    outline->paused = SKIMMED_INT(&skim, Record, run.paused);
    outline->may_be_stuck = outline->may_have_failures = outline->end == 0;
    return is_first && !skimmer.is_damaged && outline->end >= 0 && outline->end < STATES;
}

static bool read_entries(Outline *outline, bool stops_early)
{
    Skim skim;
    for (EntryType type; (type = skim_entry(&outline->rest, WANTED, &skim)) != 0;) {
        apply(outline, type, &skim);
        /* With no key, only a continuation leads to a second run, and that leaves a snapshot. */
        if (stops_early && type == ENTRY_STARTED && !span_is_set(outline->key))
            break;
    }
    return !outline->rest.is_damaged && outline->space.data != NULL && outline->workflow.data != NULL;
}

bool outline_begin(Outline *outline, const char *body, size_t size)
{
    *outline = (Outline){.rest = skimmer_of((Span){body, size, 0})};
    if (skim_int(&outline->rest) != BODY_FORMAT)
        return false;
    Span snapshot = skim_span(&outline->rest);
    outline->entries = entries_left(outline);
    return snapshot.data != NULL && (snapshot.size == 0 || read_snapshot(outline, snapshot)) &&
           read_entries(outline, snapshot.size == 0);
}

bool outline_finish(Outline *outline)
{
    return outline->rest.at == outline->rest.end ? !outline->rest.is_damaged : read_entries(outline, false);
}

Outline record_outline(const Record *record)
{
    const Run *run = &record->run;
    return (Outline){
        .kind = record->kind,
        .ordinal = run->ordinal,
        .first_ordinal = record->first_ordinal,
        .has_removals = record->removals > 0,
        .is_stub = record->expires_at != 0,
        .started_at = run->started_at,
        .space = span_of(record->space),
        .key = span_of(record->key),
        .parent = span_of(run_parent(run)),
        .input = span_of(run->input),
        .is_model = run->definition != NULL,
        .pages = run->pages,
        .entries = {record->tail->str + record->page_start, record->tail->len - record->page_start, 0},
        .workflow = span_of(record_workflow(record)),
        .version = span_of(run->version),
        .result = span_of(run->result),
        .attributes = span_of(run->attributes),
        .end = run->end,
        .finished_at = run->finished_at,
        .paused = run->paused,
        .may_be_stuck = record->incidents > 0,
        .may_have_failures = run->end == 0,
    };
}
