"""How a real model uses the two knowledge tools, beside one fixed retrieval a question."""
