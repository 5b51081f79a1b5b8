"""Real codes and scans: the data set, its image files and its folder layouts."""
