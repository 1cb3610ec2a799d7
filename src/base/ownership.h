#pragma once

/* For a file that was just made at `path`. Under root, it goes to the owner of its folder, so that a service can open
 * what a command with sudo has left there. */
void give_to_folder_owner(int file, const char *path);
