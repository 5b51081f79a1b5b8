"""One module for each library that reads image files. `scans.decoding` chooses among them."""
