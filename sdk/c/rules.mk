# libpawl.
