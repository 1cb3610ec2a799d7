#include "base/ownership.h"

#include "base/log.h"

#include <errno.h>
#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>

void give_to_folder_owner(int file, const char *path)
{
    g_autofree char *name = g_path_get_dirname(path);
    struct stat folder;
    if (geteuid() == 0 && stat(name, &folder) == 0 && folder.st_uid != 0 &&
        fchown(file, folder.st_uid, folder.st_gid) != 0)
        log_event(LOG_WARNING, "file.not_given", NULL, "cannot give %s to the owner of its folder: %s", path,
                  g_strerror(errno));
}
