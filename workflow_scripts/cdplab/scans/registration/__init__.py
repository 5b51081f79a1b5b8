"""Finding a code in a scan or photo, and aligning it with its template.

`search` proposes rough placements, `refine` makes one exact, and `evidence` says whether it shows
the template's code. `single` runs those steps for one code, and `whole_sheet` for a page. All read
the image through `views`.

Positions are (x, y), with the edges of pixels and of symbols at whole numbers.
"""
