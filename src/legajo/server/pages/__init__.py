"""The dashboard: one module a page, over the operations that its visitor may call."""
