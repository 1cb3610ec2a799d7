/* What a user task has besides its step, which keeps this in `detail` and the assignee in `agent`. */
#pragma once

#include "base/text.h"

typedef struct {
    Text *type;
    Text *user;
    Text *group;
} IdentityLink;

typedef struct UserTask UserTask;
struct UserTask {
    Text *name;
    Text *description;
    Text *owner;
    Text *delegation; /* PENDING or RESOLVED. */
    Text *form_key;
    Text *form_reference;
    Text *form_version;
    int64_t priority;
    int64_t due; /* The times are 0 for none. */
    int64_t follow_up;
    int64_t updated;
    GArray *links; /* Of IdentityLink, without the assignee and the owner. Never NULL. */
};

UserTask *user_task_new(void);
void user_task_free(UserTask *task);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UserTask, user_task_free)

Text *user_task_store(const UserTask *task);
UserTask *user_task_load(const Text *detail);

/* Its candidate groups as one name of an index. */
Text *user_task_offer(const UserTask *task);
/* A task with only those, or NULL if they were too many for a name. A NULL `offer` has none. */
UserTask *user_task_of_offer(const Text *offer);

/* Both take either a user or a group. Adding a link that is there, or removing one that is not, changes nothing. */
void user_task_link(UserTask *task, IdentityLink link);
void user_task_unlink(UserTask *task, IdentityLink link);
