"""Runs a model's script in Monty, a Python interpreter that can reach nothing but the tools."""

from packhost.sandbox.script import USAGE, Limits, run_script

__all__ = ["USAGE", "Limits", "run_script"]
