"""The command line, the REPL and the notebook magic: the only code that prints or exits."""
