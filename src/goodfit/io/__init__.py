"""Tables in files, as people really save them. `opening.open_file` is the way in."""
