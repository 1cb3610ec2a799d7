#include "bpmn/catalog/decider.h"

#include "bpmn/catalog/internal.h"
#include "bpmn/flow/decider.h"

static Editing begin_editing(Stepping *stepping)
{
    const Knowledge *knowledge = stepping->surroundings->knowledge;
    Catalog *catalog = record_is_copy(stepping->record) ? NULL : record_catalog(stepping->record, knowledge->catalog);
    return (Editing){stepping, stepping->record, catalog != NULL ? catalog_ref(catalog) : catalog_new()};
}

void editing_open(Editing *editing)
{
    if (editing->record->run.ordinal == 0)
        open_run(editing->stepping, NULL, NULL);
}

void editing_set(Editing *editing, const char *prefix, const Text *id, Text *value)
{
    editing_open(editing);
    g_autoptr(Text) name = text_printf("%s%s", prefix, id == NULL ? "" : id->data);
    if (value != NULL || record_variable(editing->record, 0, name->data) != NULL)
        EMIT(editing->stepping, ENTRY_VARIABLE_SET, .name = name, .detail = value);
}

static void publish_at_least(Editing *editing, const Upload *upload, int64_t least)
{
    g_autoptr(Catalog) before = editing->catalog;
    g_autoptr(Text) edition = text_printf("%" PRId64, MAX(catalog_edition(before) + 1, least));
    editing_set(editing, EDITION, NULL, edition);
    editing->catalog = catalog_ref(catalog_build(editing->record, before, upload));
    timers_follow_versions(editing, before);
}

void editing_publish(Editing *editing, const Upload *upload)
{
    publish_at_least(editing, upload, 0);
}

static bool apply_change(Editing *editing, CatalogChange *change)
{
    switch (change->kind) {
    case CATALOG_DEPLOY:
        return deploy_upload(editing, change);
    case CATALOG_REMOVE:
        return remove_definitions(editing, change);
    case CATALOG_PRIORITY:
        return set_job_priority(editing, change);
    case CATALOG_HISTORY:
        return set_history_days(editing, change);
    case CATALOG_POLICIES:
        return edit_policies(editing, change);
    case CATALOG_COPY:
        copy_catalog(editing, change);
        return true;
    case CATALOG_SET:
        editing_set(editing, "", change->name, change->source);
        publish_at_least(editing, NULL, change->time);
        return true;
    case CATALOG_FINISH:
        editing_set(editing, CHORE_PREFIX, change->id, NULL);
        break;
    case CATALOG_SUSPEND:
        if (change->time != 0)
            timers_delay(editing, &change->suspension, change->time);
        else
            apply_suspension(editing, &change->suspension);
        break;
    }
    editing_publish(editing, NULL);
    return true;
}

/* Only catalog_change_attach and schedule_change_attach name a kind of record. Any other action is the flow's. */
static bool act(Stepping *stepping)
{
    RecordKind kind = stepping->command->record_kind;
    if (kind != RECORD_CATALOG && kind != RECORD_SCHEDULE)
        return timers_act(stepping);
    Editing editing = begin_editing(stepping);
    bool has_applied =
        kind == RECORD_SCHEDULE ? timer_schedules_steer(&editing) : apply_change(&editing, stepping->command->action);
    catalog_unref(editing.catalog);
    return has_applied;
}

static void deliver(Stepping *stepping)
{
    Editing editing = begin_editing(stepping);
    timers_deliver(&editing);
    catalog_unref(editing.catalog);
}

const Decider CATALOG_DECIDER = {.act = act, .deliver = deliver};
