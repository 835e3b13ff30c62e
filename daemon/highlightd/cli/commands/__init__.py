"""One module for each command, with the functions `add_arguments(parser)` and `run(arguments)`."""
