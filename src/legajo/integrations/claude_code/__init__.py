"""Claude Code's hooks, and the settings that turn them on.

A hook is a new process at every prompt, so these modules import little until they find that no server is running.
"""
