#include "cli/output/facts.h"

#include "cli/json.h"
#include "cli/output/terminal.h"

#define LABEL "%-9s "

static const Fact INCIDENT_FACTS[] = {
    {"Incident", "kind"},   {"Message", "message"}, {"Count", "count"}, {"Workflow", "workflow"},
    {"Version", "version"}, {"Step", "step"},       {"Name", "name"},   {"Element", "element"},
    {"Raised", "raisedAt"}, {"First", "firstAt"},   {"Last", "lastAt"}, {"Agent", "agentName"},
    {"Agent id", "agent"},  {"Build", "build"},     {"Group", "group"}, {0},
};

void facts_print(const Fact *facts, Fragment object)
{
    for (const Fact *fact = facts; fact->label != NULL; fact++) {
        g_autofree char *sentence = g_strdup_printf(LABEL "{%s}", fact->label, fact->member);
        if (member_exists(object, fact->member))
            terminal_print_filled(sentence, object);
    }
}

static void print_difference(Fragment detail)
{
    static const Fact SIDES[] = {{"Recorded", "recorded"}, {"Now asks", "asked"}};
    facts_print((const Fact[]){{"At step", "step"}, {0}}, detail);
    for (size_t i = 0; i < G_N_ELEMENTS(SIDES); i++) {
        if (member_exists(detail, SIDES[i].member))
            facts_print((const Fact[]){SIDES[i], {0}}, detail);
        else
            terminal_print(LABEL "no further step", SIDES[i].label);
    }
}

void facts_print_incident(Fragment incident)
{
    facts_print(INCIDENT_FACTS, incident);
    if (member_is_text(incident, "kind", "ModifiedDecider") && member_exists(incident, "detail.step"))
        print_difference(fragment_get(incident, "detail"));
    else
        facts_print((const Fact[]){{"Detail", "detail"}, {0}}, incident);
    g_autofree char *stack = fragment_text(incident, "stack");
    g_auto(GStrv) lines = g_strsplit(stack != NULL ? stack : "", "\n", -1);
    for (char **line = lines; *line != NULL; line++)
        terminal_print(LABEL "%s", line == lines ? "Stack" : "", *line);
}
