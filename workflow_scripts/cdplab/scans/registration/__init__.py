"""Finding a code in a scan or photo, and aligning it with its template.

Positions are (x, y), with the edges of pixels and of symbols at whole numbers.
"""
