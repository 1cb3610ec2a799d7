# src/store/journal/journal.c
# A commit with no writes does not check the tenure, so an evicted holder answers from its memory.
s/return sharing == NULL || sharing->check_tenure(journal->tables, error);/return true;/
