"""What the editor does to a flow, and what it shows of one. Plain Python, with no Reflex in it."""
