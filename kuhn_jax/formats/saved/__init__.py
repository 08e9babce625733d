"""The versioned form in which games and solutions are kept, in .npz files and in pickles.

- `kinds` names everything that can be stored, and lists its fields.
- `description` turns such things into JSON and arrays, and back.
- `npz` writes those to a file, and reads them whole or in pieces.
- `solutions` has `kj.save_solution` and `kj.load_solution`.
- `pickles` gives the same names and fields to `pickle`.
"""
