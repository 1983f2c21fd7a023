"""The stage that keeps strangers' text from sending the user's data away. See docs/reference/injection.md."""
