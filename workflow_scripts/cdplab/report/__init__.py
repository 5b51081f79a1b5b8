"""Figures and HTML pages, as functions of tables.

`style` and `base` are what any figure and any page are made of. A run's figures are in
`table_plots`, `score_plots` and `pictures`, and `page` sets them beside its tables, its `findings`
and its `checks`.
"""
