"""The dashboard: its pages, over the operations that the visitor may call."""
