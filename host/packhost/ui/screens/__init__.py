"""The screens. Each module has the handlers of one, with its `ROUTES`."""
