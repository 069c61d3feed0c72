"""PostgreSQL against the folder back end, with the same passages and vectors in both."""
