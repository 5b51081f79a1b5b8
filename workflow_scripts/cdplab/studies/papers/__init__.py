"""Two papers' published figures, beside those of a run.

`parts` says which of a run's methods stand for a paper's, and `published` makes the comparison.
Each paper is a CSV of its figures, and a module of the same name with:

- `PX_PER_SYMBOL`, the resolution of its scans;
- `measure(figure, results)`, the run's counterpart of one row of the CSV;
- `plots(scores, specimens)`, the paper's own figures, drawn from the run;
- `findings(published, metrics)`, sentences on how the two compare.

The tables that these get have the columns that `Cast.rows` adds.
"""
