"""The command: parse, call the library, print. Nothing else prints or exits."""
