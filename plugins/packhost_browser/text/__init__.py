"""Turns what a page holds into text for a model. Nothing here knows Playwright."""
