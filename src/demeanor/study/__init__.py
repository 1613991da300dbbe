"""The study file: its schema, loading it, and the bundled studies."""
