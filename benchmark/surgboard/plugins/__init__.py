"""Finding plugins, importing them, and knowing which source files they ran."""
