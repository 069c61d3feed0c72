"""Six simulated months of routing bank messages: does memory raise first-try success?"""
