"""Games, policies and solutions to and from files and other libraries.

Games:     `load` finds one by its name, in `gambit`, `matrix_csv`, `spot_file` or `openspiel`, or
           through `calls`, `call_arguments` and `user_code`. `terminals` lists a game's endings.
Policies:  `tables` has policy tables, `locks` fixes parts of one, and `saved` has solutions.
Any file:  `text` decodes it, `csv_file` and `yaml_file` parse it, and `atomic` writes it.
"""
