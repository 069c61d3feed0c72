"""Keeping a workspace whole: backups, exports, moves, forgetting and checks."""
