/* The fields that come from a run's open steps. */
#include "bpmn/flow/places.h"
#include "bpmn/flow/user_task.h"
#include "bpmn/value/json.h"
#include "search/documents/internal.h"

static GTree *steps_of(Document *document)
{
    const Record *record = document_open_record(document);
    return record == NULL ? NULL : record->steps;
}

/* The names, kinds and messages of steps stand in the body as they are, which is cheaper to look through than to
 * decode. */
static bool passes_over_steps(const FieldWalk *walk)
{
    Document *document = walk->document;
    return document_outline(document)->end != 0 ||
           (document->record == NULL &&
            walk_passes_over(walk, (Fragment){document->stored.body, document->stored.size}));
}

static bool walk_event_names(FieldWalk *walk, const Text *events)
{
    for (const char *name = text_string(events); name != NULL && *name != '\0';) {
        size_t size = strcspn(name, SEPARATOR);
        if (!walk_string(walk, (Span){name, size, 0}))
            return false;
        name += size + (name[size] != '\0');
    }
    return true;
}

bool walk_steps(FieldWalk *walk)
{
    const Record *record = passes_over_steps(walk) ? NULL : document_open_record(walk->document);
    if (record == NULL)
        return true;
    FOR_EACH_NODE (node, record->run.definition == NULL ? record->steps : NULL) {
        const Step *step = g_tree_node_value(node);
        if (step->phase != PHASE_DONE && step->kind != STEP_CODE &&
            !(step->name != NULL ? walk_string(walk, span_of(step->name)) : walk_event_names(walk, step->events)))
            return false;
    }
    FOR_EACH_NODE (node, record->tokens.all) {
        const Token *token = g_tree_node_value(node);
        if (token->kind != TOKEN_COMPENSABLE && !walk_string(walk, span_of(token->element)))
            return false;
    }
    return true;
}

bool walk_incidents(FieldWalk *walk)
{
    if (!document_outline(walk->document)->may_be_stuck || passes_over_steps(walk))
        return true;
    FOR_EACH_NODE (node, steps_of(walk->document)) {
        const Step *step = g_tree_node_value(node);
        if (step->phase == PHASE_STUCK && !walk_string(walk, span_of(step->incident.kind)))
            return false;
    }
    return true;
}

/* The latest failure of each step that is a key. A value is NULL until one is found. */
static void note_failure(void *failures, G_GNUC_UNUSED EntryType type, const Skim *entry)
{
    int64_t number = SKIMMED_INT(entry, Entry, step);
    void *key;
    if (g_hash_table_lookup_extended(failures, &number, &key, NULL))
        g_hash_table_insert(failures, key, span_text(SKIMMED_SPAN(entry, Entry, incident.message)));
}

/* A task of a workflow's code does not keep its latest failure, so that is looked for in the history, from its end. */
static bool walk_past_failures(FieldWalk *walk, GHashTable *failures)
{
    static const bool WANTED[ENTRY_TYPES] = {[ENTRY_TASK_FAILED] = true, [ENTRY_TASK_TIMED_OUT] = true};
    for (int64_t page = walk->document->outline.pages; page >= 0 && g_hash_table_size(failures) > 0; page--) {
        document_visit_page(walk->document, page, WANTED, note_failure, failures);
        GHashTableIter at;
        g_hash_table_iter_init(&at, failures);
        for (void *message; g_hash_table_iter_next(&at, NULL, &message);) {
            if (message == NULL)
                continue;
            if (!walk_string(walk, span_of(message)))
                return false;
            g_hash_table_iter_remove(&at);
        }
    }
    return true;
}

static bool walk_business_error(FieldWalk *walk, Span stored)
{
    Fragment error = fragment_trim(document_load(walk->document, stored));
    g_autoptr(Text) message = json_text_decode(json_text_member(error, "message"));
    g_autoptr(Text) code = json_text_decode(json_text_member(error, "code"));
    return walk_string(walk, span_of(message)) && walk_string(walk, span_of(code));
}

bool walk_errors(FieldWalk *walk)
{
    const Outline *outline = document_outline(walk->document);
    if (!outline->may_have_failures)
        return outline->end != STATE_FAILED || walk_business_error(walk, outline->result);
    if (outline->pages == 0 && passes_over_steps(walk))
        return true;
    g_autoptr(GHashTable) failures =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)text_unref);
    FOR_EACH_NODE (node, steps_of(walk->document)) {
        Step *step = g_tree_node_value(node);
        const Text *message = step->phase == PHASE_STUCK ? step->incident.message : step->failure;
        if (step->phase != PHASE_DONE && !walk_string(walk, span_of(message)))
            return false;
        if (message == NULL && step->failures > 0 && step->phase < PHASE_WAITING)
            g_hash_table_insert(failures, &step->number, NULL);
    }
    return walk_past_failures(walk, failures);
}

typedef struct {
    const Step *step;
    const UserTask *task;
    TaskMember member;
} TaskPart;

static bool walk_candidates(FieldWalk *walk, const UserTask *task, bool are_groups)
{
    FOR_EACH_IN (IdentityLink, link, task->links)
        if (text_is(link->type, "candidate") && !walk_string(walk, span_of(are_groups ? link->group : link->user)))
            return false;
    return true;
}

static bool walk_task_part(FieldWalk *walk, const void *value)
{
    const TaskPart *part = value;
    const UserTask *task = part->task;
    InstanceId run = document_id(walk->document);
    switch (part->member) {
    case TASK_ID:
        return walk_scalar(walk, value_string(place_format(&run, (Place){.step = part->step->number}).text));
    case TASK_NAME:
        return walk_string(walk, span_of(task->name));
    case TASK_ELEMENT:
        return walk_string(walk, span_of(step_element(walk->document->record, part->step)));
    case TASK_ASSIGNEE:
        return walk_string(walk, span_of(part->step->agent));
    case TASK_OWNER:
        return walk_string(walk, span_of(task->owner));
    case TASK_CANDIDATE_GROUP:
    case TASK_CANDIDATE_USER:
        return walk_candidates(walk, task, part->member == TASK_CANDIDATE_GROUP);
    case TASK_PRIORITY:
        return walk_scalar(walk, value_whole(VALUE_LONG, task->priority));
    case TASK_CREATED:
        return walk_time(walk, part->step->created);
    default:
        return walk_time(walk, part->member == TASK_DUE ? task->due : task->follow_up);
    }
}

bool walk_tasks(FieldWalk *walk)
{
    FOR_EACH_NODE (node, walk->document->outline.is_model ? steps_of(walk->document) : NULL) {
        const Step *step = g_tree_node_value(node);
        if (step->role != ROLE_USER || step->phase != PHASE_WAITING)
            continue;
        Fragment detail = document_load(walk->document, span_of(step->detail));
        g_autoptr(UserTask) task = user_task_load(&(Text){.data = (char *)detail.text, .size = detail.size});
        for (TaskPart part = {step, task, 0}; part.member < TASK_MEMBERS; part.member++) {
            const char *name = TASK_MEMBER_NAMES[part.member];
            if (!walk_member(walk, (Fragment){name, strlen(name)}, walk_task_part, &part))
                return false;
        }
    }
    return true;
}
