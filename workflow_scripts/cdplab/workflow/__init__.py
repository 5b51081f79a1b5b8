"""The experiment's config, its plan of jobs, the cache, and a thin function for each rule."""
