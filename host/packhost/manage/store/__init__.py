"""The store: finding a server in an MCP registry, and installing it pinned, checked and confined.

`search` finds entries. `offers` turns one into recipes, and `choosing` picks one, whose settings the user answers.
`planning` makes the plan that the user consents to, and `installing` carries it out. `dialogue` puts those
steps in order. Nothing here prints.
"""
