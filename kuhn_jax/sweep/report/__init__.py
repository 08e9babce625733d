"""What a sweep found, for the terminal and for `report.html`.

`summary` reads the runs, and `findings` works out plain records from them. `answers`, `tables` and
`charts` show those records, and `sections` puts them in order for the `page`. `files` writes it.
"""
