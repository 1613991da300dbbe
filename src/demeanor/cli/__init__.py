"""The command line: options in, a library call, messages out."""
