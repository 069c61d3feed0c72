"""Each thing that a caller can do, once: typed in, typed out, scope checked."""
