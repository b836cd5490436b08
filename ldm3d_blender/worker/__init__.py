"""The background process: its job loop, and what each request does. The only importer of the engine."""
