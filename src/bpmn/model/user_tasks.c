/* Whom a user task is for, and when. */
#include "bpmn/model/reader.h"

#include <string.h>

/* The formalExpression of a humanPerformer or a potentialOwner, or NULL. */
static const char *role_expression(Reader *reader, const XmlElement *role)
{
    const XmlElement *assignment = bpmn_child(reader, role, "resourceAssignmentExpression", NULL);
    const XmlElement *expression = bpmn_child(reader, assignment, "formalExpression", NULL);
    if (expression != NULL)
        return expression->text;
    reader_warn(reader, role, "This %s is ignored, because it has no formalExpression", role->name);
    reader_settle(reader, role);
    return NULL;
}

static void read_assignee(Reader *reader, const XmlElement *element, Assignments *assignments)
{
    const char *assignee = camunda_attribute(reader, element, "assignee");
    FOR_EACH_BPMN (performer, reader, element, "humanPerformer") {
        const char *source = role_expression(reader, performer);
        if (source != NULL && assignee != NULL)
            reader_refuse(reader, performer,
                          "The task has a duplicate assignee declaration. Keep one camunda:assignee or humanPerformer");
        else if (source != NULL)
            assignee = source;
    }
    assignments->assignee = compile_expression(reader, element, assignee);
}

/* Strips "user(" or "group(", and the closing bracket. NULL if `item` is not of that form. */
static const char *unwrap(char *item, const char *opening)
{
    if (!g_str_has_prefix(item, opening) || !g_str_has_suffix(item, ")"))
        return NULL;
    item[strlen(item) - 1] = '\0';
    return g_strstrip(item + strlen(opening));
}

static void read_owners(Reader *reader, const XmlElement *owner, Assignments *assignments)
{
    g_auto(GStrv) items = split_at_commas(role_expression(reader, owner));
    for (char **item = items; *item != NULL; item++) {
        const char *user = unwrap(*item, "user(");
        const char *name = user != NULL ? user : unwrap(*item, "group(");
        reader_append(reader, user != NULL ? &assignments->candidate_users : &assignments->candidate_groups,
                      compile_expression(reader, owner, name != NULL ? name : *item));
    }
}

static void read_candidates(Reader *reader, const XmlElement *element, const char *attribute, GPtrArray **candidates)
{
    g_auto(GStrv) items = split_at_commas(camunda_attribute(reader, element, attribute));
    for (char **item = items; *item != NULL; item++)
        reader_append(reader, candidates, compile_expression(reader, element, *item));
}

/* A property gives the task a scope. With attributes from Camunda it would also copy variables. */
static void read_data_properties(Reader *reader, const XmlElement *element, Node *node)
{
    FOR_EACH_BPMN (property, reader, element, "property") {
        node->is_scope = true;
        for (size_t i = 0; i < property->attribute_count; i++) {
            const XmlAttribute *attribute = &property->attributes[i];
            if (is_camunda_uri(attribute->uri) &&
                is_in_list(" src srcExpr dst dstExpr link linkExpr ", attribute->name))
                reader_refuse(reader, property, "A property with camunda:%s cannot run. Use camunda:inputOutput",
                              attribute->name);
        }
    }
}

void read_user_task(Reader *reader, const XmlElement *element, Node *node)
{
    Assignments *assignments = &node->assignments;
    assignments->name = compile_expression(reader, element, text_string(node->name));
    assignments->description = compile_expression(reader, element, text_string(documentation_of(reader, element)));
    read_assignee(reader, element, assignments);
    FOR_EACH_BPMN (owner, reader, element, "potentialOwner")
        read_owners(reader, owner, assignments);
    read_candidates(reader, element, "candidateUsers", &assignments->candidate_users);
    read_candidates(reader, element, "candidateGroups", &assignments->candidate_groups);
    assignments->due = compile_attribute(reader, element, "dueDate");
    assignments->follow_up = compile_attribute(reader, element, "followUpDate");
    assignments->priority = compile_number(reader, element, "priority");
    read_data_properties(reader, element, node);
    read_node_form(reader, element, &node->form);
    read_task_listeners(reader, element, node);
}
