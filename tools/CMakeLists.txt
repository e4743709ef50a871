# The command-line tools.
