"""One file-to-file function per rule of the workflow."""
