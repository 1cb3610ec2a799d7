/* Where each field's values come from. */
#include "search/documents/internal.h"

static bool walk_name(FieldWalk *walk, const char *name)
{
    return walk_string(walk, (Span){name, strlen(name), 0});
}

static State state_of(Document *document)
{
    const Outline *outline = document_outline(document);
    if (outline->end != 0 || outline->paused != 0)
        return outline->end != 0 ? (State)outline->end : STATE_PAUSED;
    const Record *record = outline->may_be_stuck ? document_open_record(document) : NULL;
    return record != NULL ? record_state(record) : STATE_RUNNING;
}

static bool walk_stored_json(FieldWalk *walk, Span json)
{
    return walk_json(walk, document_load(walk->document, json));
}

static bool walk_id(FieldWalk *walk)
{
    InstanceId id = document_id(walk->document);
    return walk_name(walk, id_format(&id).text);
}

/* Damaged times may be too far apart to have one. */
static bool walk_duration(FieldWalk *walk, const Outline *outline)
{
    int64_t duration;
    return outline->end == 0 || __builtin_sub_overflow(outline->finished_at, outline->started_at, &duration) ||
           walk_scalar(walk, value_whole(VALUE_LONG, duration));
}

bool walk_field(FieldWalk *walk)
{
    Document *document = walk->document;
    const Outline *outline = &document->outline;
    switch (walk->field->kind) {
    case FIELD_ID:
        return walk_id(walk);
    case FIELD_KIND:
        return walk_name(walk, outline->kind == RECORD_WORKFLOW ? "workflow" : "task");
    case FIELD_WORKFLOW:
        /* Only a process can be migrated to another name. */
        return walk_string(walk, (outline->is_model ? document_outline(document) : outline)->workflow);
    case FIELD_VERSION:
        return walk_string(walk, document_outline(document)->version);
    case FIELD_STATE:
        return walk_name(walk, state_name(state_of(document)));
    case FIELD_KEY:
        return walk_string(walk, outline->key) && walk_business_keys(walk);
    case FIELD_PARENT:
        return walk_string(walk, outline->parent);
    case FIELD_STARTED_AT:
        return walk_scalar(walk, value_whole(VALUE_DATE, outline->started_at));
    case FIELD_FINISHED_AT:
        return walk_time(walk, document_outline(document)->finished_at);
    case FIELD_DURATION:
        return walk_duration(walk, document_outline(document));
    case FIELD_STEP:
        return walk_steps(walk);
    case FIELD_INCIDENT:
        return walk_incidents(walk);
    case FIELD_ERROR:
        return walk_errors(walk);
    case FIELD_INPUT:
        return walk_stored_json(walk, outline->input);
    case FIELD_RESULT:
        return document_outline(document)->end != STATE_COMPLETED || walk_stored_json(walk, outline->result);
    case FIELD_VARIABLES:
        return walk_variables(walk);
    case FIELD_ATTRIBUTES:
        return walk_stored_json(walk, document_outline(document)->attributes);
    case FIELD_TASK:
        return walk_tasks(walk);
    default:
        walk->wants_only_strings = true;
        return walk_all_fields(walk);
    }
}

static void *make_roots(G_GNUC_UNUSED void *unused)
{
    static Field roots[FIELD_KINDS];
    for (FieldKind kind = 0; kind < FIELD_KINDS; kind++)
        roots[kind] = field_of(kind);
    return roots;
}

bool walk_all_fields(const FieldWalk *walk)
{
    static GOnce once = G_ONCE_INIT;
    const Field *roots = g_once(&once, make_roots, NULL);
    for (FieldKind kind = 0; kind < FIELD_KINDS; kind++) {
        FieldWalk part = *walk;
        part.field = &roots[kind];
        part.goes_below = true;
        bool is_wanted = kind != FIELD_TEXT && (walk->field == NULL || field_is_in_text(kind));
        if (is_wanted && !walk_field(&part))
            return false;
    }
    return true;
}

void document_visit_field(Document *document, const Field *field, ScalarVisitor visit, void *context)
{
    walk_field(&(FieldWalk){.document = document, .field = field, .visit = visit, .context = context});
}

void document_visit_all(Document *document, FieldVisitor visit, void *context)
{
    walk_all_fields(&(FieldWalk){.document = document, .visit_named = visit, .context = context});
}
