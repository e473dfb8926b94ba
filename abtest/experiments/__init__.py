"""An experiment from its plan to its stored result. The commands are thin layers on this."""
